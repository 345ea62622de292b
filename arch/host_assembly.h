/* Inline assembly, for the machine that we run on, of the loop that measures skid. */
#pragma once

#if defined(__x86_64__)
#define FLUSH_LINE "clflush (%0)"
#define AWAIT_FLUSHES "mfence"
#define ADDRESS_OF(label, operand) "lea " label "(%%rip), %[" operand "]\n"
#define LOAD_NEXT "mov (%[node]), %[node]\n"
#define REPEAT_UNLESS_LAST "test %[node], %[node]\njnz 1b\n"
#elif defined(__aarch64__)
#define FLUSH_LINE "dc civac, %0"
#define AWAIT_FLUSHES "dsb sy"
#define ADDRESS_OF(label, operand) "adr %[" operand "], " label "\n"
#define LOAD_NEXT "ldr %[node], [%[node]]\n"
#define REPEAT_UNLESS_LAST "cbnz %[node], 1b\n"
#else
#error "dtlive samples on x86-64 and arm64 only"
#endif
