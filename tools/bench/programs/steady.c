/*
 * Does the same slice of work many times, and prints the median time of one, in nanoseconds. A
 * slice is long enough to take several samples, and the median ignores those that were preempted.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SLICES 101
#define STEPS 3000000

/* Fills a level 1 cache, so that what a sample evicts is missed. */
static volatile uint64_t table[4096];

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare(const void *left, const void *right)
{
	long a = *(const long *)left, b = *(const long *)right;

	return (a > b) - (a < b);
}

int main(void)
{
	long times[SLICES];
	uint64_t state = 1;

	for (size_t i = 0; i < sizeof(table) / sizeof(*table); i++)
		table[i] = 2 * i + 1;
	for (int slice = 0; slice < SLICES; slice++) {
		long began = now();

		for (int step = 0; step < STEPS; step++)
			state = state * 0x5851f42d4c957f2d + table[state >> 52];
		times[slice] = now() - began;
	}
	qsort(times, SLICES, sizeof(*times), compare);
	printf("%ld\n", times[SLICES / 2]);
	return 0;
}
