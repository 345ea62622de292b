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
