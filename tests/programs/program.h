/* Helpers for the programs that the tests profile, in C or C++. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* More than a last-level cache holds, so that a random access waits for memory. */
#define HEAP_BYTES ((size_t)128 << 20)
#define HEAP_COUNT(type) (HEAP_BYTES / sizeof(type))

/* Neither makes an instruction. USE keeps a value computed; HIDE makes the compiler forget it. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define HIDE(value) __asm__ volatile("" : "+r"(value))

/* A function that stays one, with its own name and prototype. */
#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif

/* HEAP_BYTES of zeroes, page-aligned and already faulted in. */
static inline void *heap(void)
{
	void *memory = aligned_alloc(4096, HEAP_BYTES);

	if (!memory)
		abort();
	USE(memory); /* or the allocation and the memset become a lazy calloc */
	return memset(memory, 0, HEAP_BYTES);
}

/* An index below `count`. Always inlined, and touches no memory if the state is a local. */
static inline __attribute__((always_inline)) size_t random_below(uint64_t *state, size_t count)
{
	*state = *state * 0x5851f42d4c957f2dull + 1;
	return (*state >> 32) * count >> 32;
}

/* Tells the test that set-up is over. The alarm ends a program that a failed test left behind. */
static inline void ready(void)
{
	alarm(120);
	puts("ready");
	fflush(stdout);
}
