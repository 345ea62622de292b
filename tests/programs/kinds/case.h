/* Functions that are explained and never run. tests/expectations.py reads their comments. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa, used))
#endif

#define CASE OPAQUE

/* Neither makes an instruction. USE keeps a value computed; HIDE makes the compiler forget it. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define HIDE(value) __asm__ volatile("" : "+r"(value))

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
