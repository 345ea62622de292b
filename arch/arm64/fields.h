/* The bit fields of an arm64 instruction, which is one little-endian word. */
#pragma once

#include "arch/arm64/arm64.h"
#include "arch/lowering.h"

#define WORD_SIZE 4

/* Where the register numbers start, by the names in Arm's manual. */
enum register_field {
	RD = 0,
	RT = 0,
	RN = 5,
	RA = 10,
	RT2 = 10,
	RM = 16,
	RS = 16,
};

static inline u32 read_word(const u8 *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (u32)bytes[3] << 24;
}

static inline u32 field(u32 word, unsigned int high, unsigned int low)
{
	return word >> low & low_bits(high - low + 1);
}

static inline s64 signed_field(u32 word, unsigned int high, unsigned int low)
{
	return sign_extend(word >> low, high - low + 1);
}

static inline bool bit(u32 word, unsigned int position)
{
	return word >> position & 1;
}

static inline bool matches(u32 word, u32 mask, u32 value)
{
	return (word & mask) == value;
}

/* Number 31 is the stack pointer in some fields, and the zero register in the rest. */
static inline u8 register_or_sp(u32 word, enum register_field position)
{
	return word >> position & 31;
}

static inline u8 register_or_zero(u32 word, enum register_field position)
{
	u8 reg = register_or_sp(word, position);

	return reg == ARM64_STACK_POINTER ? REGISTER_NONE : reg;
}

/* Of an integer instruction's registers. */
static inline unsigned int register_size(u32 word)
{
	return bit(word, 31) ? 8 : 4;
}

/* uxtb to sxtx, in additions and in addresses. */
static inline enum extension extension_option(u32 word)
{
	static const u8 extensions[8] = { EXTEND_U8, EXTEND_U16, EXTEND_U32, EXTEND_NONE,
					  EXTEND_S8, EXTEND_S16, EXTEND_S32, EXTEND_NONE };

	return extensions[field(word, 15, 13)];
}
