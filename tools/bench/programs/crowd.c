/* crowd threads|processes|mappings COUNT: keeps that many busy, and prints its PIDs when it is. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

struct counter {
	volatile long value;
};

typedef void count_function(struct counter *counter);

static size_t wanted;

/* Refers to nothing outside itself, so it runs wherever it is mapped. */
static __attribute__((noinline)) void count(struct counter *counter)
{
	for (int i = 0; i < 1000; i++)
		counter->value++;
}

/* A little at a time, so that all together need part of one CPU however many they are. */
static void *work(void *unused)
{
	struct counter counter = {};

	do {
		for (int i = 0; i < 100; i++)
			count(&counter);
	} while (!usleep(wanted * 1000));
	return unused;
}

static void add_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL))
		errx(1, "cannot start a thread");
}

static void add_process(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "cannot fork");
	if (child) {
		dprintf(STDOUT_FILENO, "%d,", child);
		return;
	}
	work(NULL);
	_exit(1);
}

/* The program headers are in the file's first page, and its code follows as it does in memory. */
static count_function *add_mapping(int program)
{
	size_t page = getpagesize();
	size_t offset = (size_t)count - getauxval(AT_PHDR) / page * page;
	char *copy = mmap(NULL, offset % page + page, PROT_READ | PROT_EXEC, MAP_PRIVATE, program,
			  (off_t)(offset / page * page));

	if (copy == MAP_FAILED)
		err(1, "cannot map my own code");
	return (count_function *)(copy + offset % page);
}

static void ready(void)
{
	dprintf(STDOUT_FILENO, "%d ready\n", getpid());
}

static void work_in_mappings(void)
{
	count_function **copies = calloc(wanted, sizeof(*copies));
	int program = open("/proc/self/exe", O_RDONLY);
	struct counter counter = {};

	if (!copies)
		errx(1, "out of memory");
	for (size_t i = 0; i < wanted; i++)
		copies[i] = add_mapping(program);
	ready();
	for (size_t i = 0;; i = (i + 1) % wanted)
		copies[i](&counter);
}

int main(int argc, char **argv)
{
	wanted = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	if (!wanted)
		errx(2, "usage: crowd threads|processes|mappings COUNT");
	if (!strcmp(argv[1], "mappings"))
		work_in_mappings();
	for (size_t i = 1; i < wanted; i++)
		(strcmp(argv[1], "threads") ? add_process : add_thread)();
	ready();
	work(NULL);
	return 1;
}
