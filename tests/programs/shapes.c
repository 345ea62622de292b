/* Waits for memory in one of several shapes of code, which its argument names. */
#include "program.h"

struct average {
	long sum;
	int window;
};

struct queue {
	char name[144];
	struct average load;
	char rest[96];
};

struct scheduler {
	long generation;
	struct queue *queues;
};

struct scheduler global_scheduler;

NOINLINE struct queue *find_queue(struct scheduler *scheduler, size_t index)
{
	return &scheduler->queues[index];
}

static inline int window_of(const struct average *average)
{
	return *(const volatile int *)&average->window;
}

/* In each, the next index depends on the load, so that nothing hides its latency. */

NOINLINE void in_array(struct queue *queues, size_t count)
{
	for (uint64_t random = 1;;) {
		size_t index = random_below(&random, count);

		random += queues[index].load.window;
		USE(random);
	}
}

NOINLINE void inlined(struct queue *queues, size_t count)
{
	for (uint64_t random = 1;;) {
		int window = window_of(&queues[random_below(&random, count)].load);

		random += window;
		USE(random);
	}
}

NOINLINE void returned(struct scheduler *scheduler, size_t count)
{
	for (uint64_t random = 1;;) {
		int window = find_queue(scheduler, random_below(&random, count))->load.window;

		random += window;
		USE(random);
	}
}

NOINLINE void from_global(size_t count)
{
	for (uint64_t random = 1;;) {
		size_t index = random_below(&random, count);

		random += global_scheduler.queues[index].load.window;
		USE(random);
	}
}

/* On x86-64 the load is a compare, which retires as one with its jump. */
NOINLINE void compared(struct queue *queues, size_t count)
{
	for (uint64_t random = 1; queues[random_below(&random, count)].load.window != 77;)
		USE(random);
}

int main(int argc, char **argv)
{
	const char *shape = argc > 1 ? argv[1] : "";
	size_t count = HEAP_COUNT(struct queue);

	global_scheduler.queues = heap();
	ready();
	if (strcmp(shape, "in_array") == 0)
		in_array(global_scheduler.queues, count);
	if (strcmp(shape, "inlined") == 0)
		inlined(global_scheduler.queues, count);
	if (strcmp(shape, "returned") == 0)
		returned(&global_scheduler, count);
	if (strcmp(shape, "from_global") == 0)
		from_global(count);
	if (strcmp(shape, "compared") == 0)
		compared(global_scheduler.queues, count);
	return 2;
}
