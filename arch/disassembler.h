/*
 * Instruction text, from capstone. The back ends take nothing else from it: its access flags are
 * wrong, its coverage and operands change between versions, and it costs a microsecond each time.
 */
#pragma once

#include "arch/arch.h"

/* Capstone is opened when text is first asked for. */
struct disassembler *disassembler_create_x86_64(void);
struct disassembler *disassembler_create_arm64(void);
void disassembler_destroy(struct disassembler *disassembler);

/* Appends nothing, and returns false, unless capstone sees one instruction of just this length. */
bool disassemble(struct disassembler *disassembler, const u8 *code, size_t length, u64 address,
		 struct buffer *text);
