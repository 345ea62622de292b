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
		for (int j = 0; j < 3; j++) {
			Customer *payee = &accounts[random_below(&random, HEAP_COUNT(Customer))];

			HIDE(random);
			random += __atomic_fetch_add(&payee->balance, 2, __ATOMIC_SEQ_CST) & 1;
		}
		random += accounts[random_below(&random, HEAP_COUNT(Customer))].limits.overdraft;
	}
	*state = random;
}

NOINLINE void audit(Audit *audits, uint64_t *state)
{
	uint64_t random = *state;

	for (int i = auditing ? 60000 : 1000; i; i--) {
		Audit *audit = &audits[random_below(&random, HEAP_COUNT(Audit))];

#line 1 "<script>document.title='owned'<img src=x>\033[2J.cc"
		random += audit->visits;
		HIDE(random);
	}
	*state = random;
}
} // namespace bank

int main()
{
	void *memory = heap(); /* audits only read, so the two can overlap */
	auto *accounts = new (memory) bank::Customer[HEAP_COUNT(bank::Customer)];
	auto *audits = static_cast<bank::Audit *>(memory);
	uint64_t state = 1;

	signal(SIGUSR1, [](int) { bank::auditing = 1; });
	ready();
	for (;;) {
		bank::settle(accounts, &state);
		bank::audit(audits, &state);
	}
}
