/* JSON dumps, merged into every view; and the first line, compared with all of them. */
#include "base/hash.h"
#include "harness.h"

static const char *const commands[] = {
	"report INPUT INPUT",
	"report INPUT --by type --top 1",
	"report INPUT --by inner-type",
	"report INPUT --by cacheline",
	"report INPUT --by function --from 1ms --to 1h",
	"report INPUT --by process",
	"report INPUT --sharing",
	"report INPUT --format json",
	"report INPUT --format html",
	"report INPUT --format pprof",
	"report INPUT --format prometheus",
	"diff FIRST INPUT",
	"diff INPUT FIRST --format json",
};

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	run_command(commands[hash_bytes(0, data, size) % ARRAY_SIZE(commands)], data, size);
	return 0;
}

/* Replaces one value wherever it occurs, so the syntax holds and the counts may still add up. */
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	static const char *const values[] = {
		"0",
		"1",
		"-1",
		"63",
		"4294967295",
		"4294967296",
		"9007199254740992",
		"9223372036854775807",
		"1e-9",
		"1e300",
		"null",
		"[]",
		"{}",
		"\"\"",
		"\"(other)\"",
		"\"\\u001b\\u0000\"",
		"\"0xffffffffffffffff\"",
		"\"9999-12-31T23:59:59Z\"",
	};
	AUTO_FREE char *text = strndup((const char *)data, size);
	const char *colon = strchr(text + seed % (strlen(text) + 1), ':'), *rest = text;
	CLEANUP(buffer_free) struct buffer out = {};

	if (!colon || seed % 3 == 0)
		return LLVMFuzzerMutate(data, size, max_size);

	AUTO_FREE char *old = strndup(colon, strcspn(colon, ",}"));

	for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
		buffer_printf(&out, "%.*s:%s", (int)(at - rest), rest,
			      values[hash_number(seed, 0) % ARRAY_SIZE(values)]);
	buffer_puts(&out, rest);
	memcpy(data, out.bytes, MIN(out.size, max_size));
	return MIN(out.size, max_size);
}
