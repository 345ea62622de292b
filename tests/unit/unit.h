/* cmocka, with the headers that it needs first, and random numbers that are the same every run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"

/* A test's signature is cmocka's, whether or not it has a state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

static inline u64 random_below(u64 *seed, u64 count)
{
	*seed = hash_number(*seed, 1);
	return *seed % count;
}
