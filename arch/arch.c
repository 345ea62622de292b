#include "arch/arch.h"

#include <elf.h>

#include "arch/arm64/arm64.h"
#include "arch/x86_64/x86_64.h"

const struct arch *arch_for_machine(u16 elf_machine)
{
	switch (elf_machine) {
	case EM_X86_64:
		return &arch_x86_64;
	case EM_AARCH64:
		return &arch_arm64;
	default:
		return NULL;
	}
}

const struct arch *arch_host(void)
{
#if defined(__x86_64__)
	return &arch_x86_64;
#elif defined(__aarch64__)
	return &arch_arm64;
#else
#error "dtlive runs on x86-64 and arm64"
#endif
}
