/*
 * storm LIBRARY RATE: each round starts a process and a thread, and loads a library that was never
 * seen before. Each of them takes one page fault on `struct beacon.lit`. When its input ends, it
 * prints how many that made. Built with -DLIBRARY, this is also the library.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct beacon {
	long lit;
	long turns;
};

__attribute__((noinline)) static void light(struct beacon *beacon)
{
	beacon->lit = 1;
	for (int i = 0; i < 20000; i++)
		__atomic_fetch_add(&beacon->turns, 1, __ATOMIC_SEQ_CST);
}

void *work(void *unused)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	light(page);
	munmap(page, 1);
	return unused;
}

#ifndef LIBRARY
/* The library is linked with this as its build ID. */
static const char placeholder[] = "storm-round-number";

static void run_process(char *program, bool exec)
{
	pid_t child = fork();
	int status;

	if (child == 0 && exec)
		execl(program, program, NULL);
	if (child == 0) {
		work(NULL);
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		err(1, "process");
}

static void run_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
		errx(1, "thread");
}

/* The file stays for a few rounds, as one that is gone before anybody looks cannot be read. */
static void run_library(const char *original, const char *bytes, size_t size, long round)
{
	const char *id = memmem(bytes, size, placeholder, strlen(placeholder));
	char path[4096];

	snprintf(path, sizeof(path), "%s.%ld", original, round - 100);
	unlink(path);
	snprintf(path, sizeof(path), "%s.%ld", original, round);

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);

	if (!id || write(fd, bytes, size) < 0 ||
	    pwrite(fd, &round, sizeof(round), id - bytes) < 0 || close(fd))
		err(1, "%s", path);

	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(1, "%s", dlerror());
	((typeof(work) *)dlsym(library, "work"))(NULL);
	dlclose(library);
}

int main(int argc, char **argv)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	struct stat status;
	long round = 0;

	if (argc < 3)
		return work(NULL) != NULL;

	int fd = open(argv[1], O_RDONLY | O_CLOEXEC);

	if (fstat(fd, &status))
		err(1, "%s", argv[1]);

	const char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	for (; poll(&input, 1, 1000 / atoi(argv[2])) == 0; round++) {
		run_process(argv[0], round % 4);
		run_thread();
		run_library(argv[1], bytes, status.st_size, round);
	}
	printf("%ld\n", 3 * round);
}
#endif
