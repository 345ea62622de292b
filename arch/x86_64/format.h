/* x86 instructions as AT&T text. */
#pragma once

#include "arch/arch.h"

void x86_format(struct disassembler *disassembler, const u8 *bytes, size_t size, u64 address,
		struct buffer *text);
