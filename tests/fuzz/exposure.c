/*
 * Two parts of dtlive would hide bugs from a fuzzer: the guard survives every fault, and an arena
 * packs its allocations together. The linker routes calls to them through here.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/guard.h"

#define CPU_SECONDS 5
#define RED_ZONE 32

/* The handler's own frames, then a few of libc or the sanitizer, then whoever called those. */
#define FRAMES_TO_BLAME 8

typeof(guard_run) __real_guard_run, __wrap_guard_run;
typeof(arena_alloc) __real_arena_alloc, __wrap_arena_alloc;

static struct sigaction guards_own[NSIG];
static volatile sig_atomic_t library_faults;

static bool is_in_library(void *address)
{
	Dl_info place;

	return dladdr(address, &place) &&
	       (strstr(place.dli_fname, "/libdw") || strstr(place.dli_fname, "/libelf") ||
		strstr(place.dli_fname, "/libbpf"));
}

static void judge_fault(int number, siginfo_t *info, void *context)
{
	void *frames[FRAMES_TO_BLAME];
	int count = backtrace(frames, FRAMES_TO_BLAME);
	bool excused = false;

	for (int i = 0; i < count; i++)
		excused |= is_in_library(frames[i]);
	if (excused)
		library_faults++;
	else if (guard_is_active())
		__sanitizer_print_stack_trace();
	guards_own[number].sa_sigaction(number, info, context);
}

static void do_nothing(void *context)
{
	(void)context;
}

static void watch_faults(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
	struct sigaction action = { .sa_sigaction = judge_fault,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER };
	void *frame;

	/* The first call of each sets it up. */
	backtrace(&frame, 1);
	__real_guard_run(do_nothing, NULL, CPU_SECONDS);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigaction(faults[i], &action, &guards_own[faults[i]]);
}

/* The real guard must survive a library's fault. Whatever else it catches is a finding. */
bool __wrap_guard_run(void (*work)(void *context), void *context, unsigned int cpu_seconds)
{
	int before = library_faults;

	if (!guards_own[SIGSEGV].sa_sigaction)
		watch_faults();
	if (__real_guard_run(work, context, MIN(cpu_seconds, CPU_SECONDS)))
		return true;
	if (library_faults > before)
		return false;
	fputs("the guard caught a fault of ours, or a hang: -timeout=2 shows where\n", stderr);
	__builtin_trap();
}

void *__wrap_arena_alloc(struct arena *arena, size_t size)
{
	char *bytes = __real_arena_alloc(arena, size + RED_ZONE);

	__asan_poison_memory_region(bytes + size, RED_ZONE);
	return bytes;
}

/* What a library was working on when it faulted is abandoned on purpose. */
int __lsan_is_turned_off(void)
{
	return library_faults > 0;
}

const char *__lsan_default_suppressions(void)
{
	return "leak:libdw.so\n";
}

/* A run frees far less than this, and fresh pages are most of what a larger quarantine costs. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16:malloc_context_size=8:allocator_release_to_os_interval_ms=-1";
}
