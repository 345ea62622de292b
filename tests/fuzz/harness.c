#include "harness.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "cli/commands.h"

#define MAX_WORDS 32

static void require(bool condition, const char *subject)
{
	if (condition)
		return;
	perror(subject);
	abort();
}

static void ignore_notice(void *context, const char *cause, const char *fix)
{
	(void)context;
	(void)cause;
	(void)fix;
}

/* A build ID that the fuzzer made up is nothing to ask a server about. */
__attribute__((constructor)) static void isolate(void)
{
	unsetenv("DEBUGINFOD_URLS");
	notices_redirect(ignore_notice, NULL);
}

void read_specimen(const char *name, struct buffer *contents)
{
	int length = program_invocation_short_name - program_invocation_name;
	AUTO_FREE char *path = xasprintf("%.*sspecimens/%s", length, program_invocation_name, name);
	FILE *file = fopen(path, "re");
	char bytes[4096];

	require(file, path);
	for (size_t size; (size = fread(bytes, 1, sizeof(bytes), file));)
		buffer_append(contents, bytes, size);
	fclose(file);
}

static int file_with(const u8 *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	require(write(fd, data, size) == (ssize_t)size, "memfd");
	return fd;
}

void run_command(const char *words, const u8 *data, size_t size)
{
	const u8 *newline = memchr(data, '\n', size);
	AUTO_CLOSE int whole = file_with(data, size);
	AUTO_CLOSE int first = file_with(data, newline ? newline + 1 - data : 0);
	AUTO_FREE char *whole_path = xasprintf("/proc/self/fd/%d", whole);
	AUTO_FREE char *first_path = xasprintf("/proc/self/fd/%d", first);
	AUTO_FREE char *line = xasprintf("dtlive %s -o /dev/null", words);
	CLEANUP(options_free) struct options options = {};
	char *arguments[MAX_WORDS + 1] = {};
	struct error error;
	int count = 0;

	for (char *rest = line; rest && count < MAX_WORDS; count++) {
		char *word = strsep(&rest, " ");

		arguments[count] = word;
		if (same_text(word, "INPUT"))
			arguments[count] = whole_path;
		if (same_text(word, "FIRST"))
			arguments[count] = first_path;
	}
	require(options_parse(&options, count, arguments, &error) == 0, error.cause);
	if (options.command == COMMAND_DIFF)
		command_diff(&options);
	else
		command_report(&options);
}
