/*
 * Prints the millionths of its time that go to interruptions, which it sees as gaps in the clock.
 * Timing fixed work would also count a sample's cache misses, but a virtual machine's speed drifts
 * by far more than any sampler costs. The median slice is one that was not preempted.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SLICES 101
#define SLICE_NANOSECONDS 10000000
#define SHORTEST_GAP_NANOSECONDS 500

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long lost_in_slice(void)
{
	long began = now(), last = began, lost = 0;

	while (last - began < SLICE_NANOSECONDS) {
		long gap = now() - last;

		lost += gap >= SHORTEST_GAP_NANOSECONDS ? gap : 0;
		last += gap;
	}
	return lost * 1000000 / (last - began);
}

static int compare(const void *left, const void *right)
{
	long a = *(const long *)left, b = *(const long *)right;

	return (a > b) - (a < b);
}

int main(void)
{
	long lost[SLICES];

	for (int slice = 0; slice < SLICES; slice++)
		lost[slice] = lost_in_slice();
	qsort(lost, SLICES, sizeof(*lost), compare);
	printf("%ld\n", lost[SLICES / 2]);
	return 0;
}
