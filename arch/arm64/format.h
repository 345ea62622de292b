/* arm64 instructions as text. */
#pragma once

#include "arch/arch.h"

void arm64_format(struct disassembler *disassembler, const u8 *code, size_t size, u64 address,
		  struct buffer *text);
