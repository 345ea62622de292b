/* Arithmetic, logic and moves on general registers. The caller has matched the opcode. */
#pragma once

#include "arch/x86_64/operands.h"

void x86_lower_arithmetic(struct lowering *out, const struct x86_encoding *code);
void x86_lower_arithmetic_immediate(struct lowering *out, const struct x86_encoding *code);
void x86_lower_test(struct lowering *out, const struct x86_encoding *code);
void x86_lower_unary(struct lowering *out, const struct x86_encoding *code);
void x86_lower_increment(struct lowering *out, const struct x86_encoding *code);
void x86_lower_shift(struct lowering *out, const struct x86_encoding *code);
void x86_lower_bit_test(struct lowering *out, const struct x86_encoding *code);
void x86_lower_move(struct lowering *out, const struct x86_encoding *code);
void x86_lower_move_immediate(struct lowering *out, const struct x86_encoding *code,
			      unsigned int size);
void x86_lower_extension(struct lowering *out, const struct x86_encoding *code,
			 enum extension extension);
void x86_lower_exchange(struct lowering *out, const struct x86_encoding *code, u8 number,
			unsigned int size);
void x86_lower_exchange_add(struct lowering *out, const struct x86_encoding *code);
void x86_lower_compare_exchange(struct lowering *out, const struct x86_encoding *code);

/* The integer corner of the 0F38 and 0F3A maps: BMI, movbe, crc32. False if it is unknown. */
bool x86_lower_bit_manipulation(struct lowering *out, const struct x86_encoding *code);
