/*
 * Does nothing until it has read a line. Then it gets to work in the way that its first argument
 * names: in a thread, a child, a library that it loads, another program, or code that it makes.
 * Built with -DLIBRARY, it is such a library.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#include "program.h"

struct tally {
	long unused;
	long hits;
};

/* A chain of atomic additions is slow enough to take most of a timer's samples. */
NOINLINE void *work(struct tally *tally)
{
#ifdef LIBRARY
	/* Not the caller's, whose debug info would name it. */
	tally = calloc(1, sizeof(*tally));
	HIDE(tally);
#endif
	for (;;)
		__atomic_fetch_add(&tally->hits, 1, __ATOMIC_SEQ_CST);
}

#ifndef LIBRARY
static struct tally tally;

static void *run_thread(void *argument)
{
	return work(argument);
}

static void run_generated_loop(void)
{
#ifdef __x86_64__
	static const unsigned char loop[] = { 0xeb, 0xfe };
#else
	static const unsigned char loop[] = { 0x00, 0x00, 0x00, 0x14 };
#endif
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	((void (*)(void))code)();
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	pthread_t thread;

	ready();
	printf("%p\n", (void *)&tally.hits);
	fflush(stdout);
	getchar();
	if (strcmp(way, "thread") == 0 && pthread_create(&thread, NULL, run_thread, &tally) == 0)
		pthread_join(thread, NULL);
	if (strcmp(way, "child") == 0 && fork())
		pause();
	if (strcmp(way, "dlopen") == 0)
		((void *(*)(struct tally *))dlsym(dlopen(argv[2], RTLD_NOW), "work"))(&tally);
	if (strcmp(way, "exec") == 0)
		execv(argv[2], argv + 2);
	if (strcmp(way, "jit") == 0)
		run_generated_loop();
	if (strcmp(way, "exit") == 0)
		return 0;
	alarm(120);
	work(&tally);
}
#endif
