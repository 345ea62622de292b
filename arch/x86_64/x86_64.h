/* The x86-64 back end. */
#pragma once

#include "arch/arch.h"

/* By DWARF number, which is not the order in which instructions encode them. */
enum x86_register {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	X86_REGISTERS,
};

/* insn.condition is the low four bits of a jcc opcode, or one of these. */
enum {
	X86_IF_RCX_ZERO = 16,
	X86_IF_RCX_NOT_ZERO,
	X86_IF_UNKNOWN,
};

extern const struct arch arch_x86_64;
