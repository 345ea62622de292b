/* Reads kernel memory where there is no /proc/kcore. Never attached: user space test-runs it. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "bpf/shared.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

u8 bytes[KERNEL_READER_BYTES];

/* Takes an address, or 0 for one that is sure to be readable, and a size. Returns an errno. */
SEC("raw_tp")
int dtlive_read(const u64 *arguments)
{
	u64 address = arguments[0] ?: bpf_get_current_task();
	u64 size = arguments[1];

	barrier_var(size);
	if (size > sizeof(bytes))
		return 1;
	return -bpf_probe_read_kernel(bytes, size, (void *)address);
}
