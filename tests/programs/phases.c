/* Works on `struct before.hits`, and after SIGUSR1 on `struct after.hits`, in another function. */
#include <signal.h>

#include "program.h"

struct before {
	long hits;
};

struct after {
	long hits;
};

static volatile sig_atomic_t moved_on;

static void move_on(int number)
{
	moved_on = number;
}

NOINLINE void first(struct before *before)
{
	while (!moved_on)
		__atomic_fetch_add(&before->hits, 1, __ATOMIC_SEQ_CST);
}

NOINLINE void second(struct after *after)
{
	for (;;)
		__atomic_fetch_add(&after->hits, 1, __ATOMIC_SEQ_CST);
}

int main(void)
{
	signal(SIGUSR1, move_on);
	ready();
	first(calloc(1, sizeof(struct before)));
	second(calloc(1, sizeof(struct after)));
}
