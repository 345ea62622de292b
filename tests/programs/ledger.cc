/*
 * C++ for the views: a class whose hot members lie far apart, names that look like markup, and a
 * second phase, which SIGUSR1 starts, in which another member is the hottest.
 */
#include <csignal>
#include <new>

#include "program.h"

struct img {
};

namespace bank
{
struct Entity {
	virtual ~Entity() = default;
	long id = 0;
};

struct Limits {
	short daily;
	long overdraft;
};

template <class Tag> class Account : public Entity
{
      public:
	bool open;
	char holder[70];
	long balance;
	unsigned kind : 3, frozen : 1;
	union {
		long number;
		char iban[56];
	};
	Limits limits;
	char branch[72];
};

struct Audit {
	char who[56];
	long visits;
};

using Customer = Account<img>;
static volatile sig_atomic_t auditing;

NOINLINE void settle(Customer *accounts, uint64_t *state)
{
	uint64_t random = *state;

	for (int i = 0; i < 3000; i++) {
		__atomic_fetch_add(&accounts[random_below(&random, HEAP_COUNT(Customer))].balance,
				   1, __ATOMIC_SEQ_CST);
		if (i % 3 == 0)
			random += accounts[random_below(&random, HEAP_COUNT(Customer))]
					  .limits.overdraft;
	}
	*state = random;
}

NOINLINE void audit(Audit *audits, uint64_t *state)
{
	uint64_t random = *state;

	for (int i = 0; i < (auditing ? 30000 : 300); i++)
#line 1 "<script>document.title='owned'<img src=x>\033[2J.cc"
		random += audits[random_below(&random, HEAP_COUNT(Audit))].visits;
	*state = random;
}
} // namespace bank

int main()
{
	auto *accounts = new (heap()) bank::Customer[HEAP_COUNT(bank::Customer)];
	auto *audits = static_cast<bank::Audit *>(heap());
	uint64_t state = 1;

	signal(SIGUSR1, [](int) { bank::auditing = 1; });
	ready();
	for (;;) {
		bank::settle(accounts, &state);
		bank::audit(audits, &state);
	}
}
