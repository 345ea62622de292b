/* An order book in everyday C++, for the floor under the accuracy benchmark. It is never run. */
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace exchange
{
struct Order {
	long id, price, quantity;
	bool buying;
	std::string account;
};

struct Trade {
	long buyer, seller, price, quantity;
};

class Listener
{
      public:
	virtual ~Listener() = default;
	virtual void traded(const Trade &trade) = 0;
};

class Statistics : public Listener
{
      public:
	void traded(const Trade &trade) override;
	long median();

      private:
	long volume = 0, high = 0;
	std::vector<Trade> trades;
};

void Statistics::traded(const Trade &trade)
{
	volume += trade.quantity;
	high = std::max(high, trade.price);
	trades.push_back(trade);
}

long Statistics::median()
{
	std::sort(trades.begin(), trades.end(),
		  [](const Trade &a, const Trade &b) { return a.price < b.price; });
	return trades.empty() ? 0 : trades[trades.size() / 2].price;
}

class Book
{
      public:
	void submit(Order order);
	void listen(std::unique_ptr<Listener> listener);

      private:
	struct Level {
		long total = 0;
		std::deque<Order> queue;
	};

	struct Position {
		long shares = 0, cash = 0;
	};

	template <typename Side> void match(Order &order, Side &side);
	void settle(const Order &order, const Trade &trade);

	std::map<long, Level, std::greater<>> bids;
	std::map<long, Level> asks;
	std::unordered_map<std::string, Position> positions;
	std::vector<std::unique_ptr<Listener>> listeners;
};

void Book::listen(std::unique_ptr<Listener> listener)
{
	listeners.push_back(std::move(listener));
}

void Book::settle(const Order &order, const Trade &trade)
{
	Position &position = positions[order.account];
	long shares = order.buying ? trade.quantity : -trade.quantity;

	position.shares += shares;
	position.cash -= shares * trade.price;
}

template <typename Side> void Book::match(Order &order, Side &side)
{
	while (order.quantity && !side.empty() &&
	       !side.key_comp()(order.price, side.begin()->first)) {
		Level &level = side.begin()->second;
		Order &resting = level.queue.front();
		Trade trade = { order.buying ? order.id : resting.id,
				order.buying ? resting.id : order.id, resting.price,
				std::min(order.quantity, resting.quantity) };

		settle(order, trade);
		settle(resting, trade);
		for (auto &listener : listeners)
			listener->traded(trade);
		order.quantity -= trade.quantity;
		resting.quantity -= trade.quantity;
		level.total -= trade.quantity;
		if (!resting.quantity)
			level.queue.pop_front();
		if (level.queue.empty())
			side.erase(side.begin());
	}
}

void Book::submit(Order order)
{
	if (order.buying)
		match(order, asks);
	else
		match(order, bids);
	if (!order.quantity)
		return;

	Level &level = order.buying ? bids[order.price] : asks[order.price];

	level.total += order.quantity;
	level.queue.push_back(std::move(order));
}
} // namespace exchange
