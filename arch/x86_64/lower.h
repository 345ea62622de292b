/* From an x86 opcode to its operations. */
#pragma once

#include "arch/arch.h"

void x86_decode(const u8 *bytes, size_t size, u64 address, bool kernel, struct insn *insn,
		struct op ops[INSN_MAX_OPS]);
