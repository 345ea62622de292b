/*
 * Works on `struct tally.hits` in an awkward way that its first argument names. Where it first
 * reads a line, that is the test's sign that dtlive has attached.
 */
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#include "program.h"

static struct tally {
	long unused;
	long hits;
} tally;

/* A chain of atomic additions is slow enough to take most of a timer's samples. */
NOINLINE void work(struct tally *counts, long rounds)
{
	while (rounds--)
		__atomic_fetch_add(&counts->hits, 1, __ATOMIC_SEQ_CST);
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static void *work_for_ever(void *unused)
{
	work(&tally, -1);
	return unused;
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

/* More changes than the kernel's buffer holds, and then the one that matters. */
static void flood_then_exec(char **arguments)
{
	getchar();
	for (int i = 0; i < 100000; i++)
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	execv(arguments[0], arguments);
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (strcmp(way, "briefly") == 0) {
		while (cpu_seconds() < 0.03)
			work(&tally, 100000);
		return unlink(argv[0]);
	}
	for (int i = 0; strcmp(way, "crowded") == 0 && i < 300; i++)
		pthread_create(&thread, NULL, sleep_for_ever, NULL);
	if (strcmp(way, "headless") == 0)
		pthread_create(&thread, NULL, work_for_ever, NULL);
	ready();
	if (strcmp(way, "headless") == 0)
		pthread_exit(NULL);
	if (strcmp(way, "flood") == 0)
		flood_then_exec(argv + 2);
	work(&tally, -1);
}
