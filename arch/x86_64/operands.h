/* The operands of an x86 instruction, as the neutral form names them. */
#pragma once

#include "arch/lowering.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/x86_64.h"

static inline u8 x86_register(u8 number)
{
	static const u8 registers[X86_REGISTERS] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
						     R8,  R9,  R10, R11, R12, R13, R14, R15 };

	return number == REGISTER_NONE ? REGISTER_NONE : registers[number % X86_REGISTERS];
}

/* ah, ch, dh or bh. */
static inline bool is_high_byte(const struct x86_encoding *code, u8 number, unsigned int size)
{
	return size == 1 && !code->rex && number >= 4;
}

/* The register that is changed by a write to this one. */
static inline u8 written(const struct x86_encoding *code, u8 number, unsigned int size)
{
	return x86_register(is_high_byte(code, number, size) ? number - 4 : number);
}

/* The register whose low bytes this one is, if any. */
static inline u8 value_of(const struct x86_encoding *code, u8 number, unsigned int size)
{
	return is_high_byte(code, number, size) ? REGISTER_NONE : x86_register(number);
}

/* For the many opcodes whose lowest bit chooses between a byte and more. */
static inline unsigned int byte_or_full(const struct x86_encoding *code)
{
	return code->opcode & 1 ? code->operand_size : 1;
}

/* What lea computes. */
static inline struct operand effective_address(const struct lowering *out,
					       const struct x86_encoding *code)
{
	if (code->rip_relative)
		return operand_in_image(insn_end(out->insn) + code->displacement);
	return operand_sum(x86_register(code->base), x86_register(code->index), code->scale,
			   code->displacement);
}

static inline struct operand in_segment(const struct lowering *out, const struct x86_encoding *code,
					struct operand operand)
{
	if (code->segment == PREFIX_FS)
		operand.segment = REGISTER_THREAD;
	else if (code->segment == PREFIX_GS && out->kernel)
		operand.segment = REGISTER_PER_CPU;
	else if (code->segment)
		operand.opaque = true;
	/* An operand cannot say that the sum wraps at 32 bits. */
	if (code->short_address)
		operand.opaque = true;
	return operand;
}

/* An access to the r/m operand, which must be in memory. */
static inline struct op *access_memory(struct lowering *out, const struct x86_encoding *code,
				       enum op_kind kind, u8 reg, unsigned int size)
{
	struct op *op =
		emit(out, kind, reg, size, in_segment(out, code, effective_address(out, code)));

	if (code->lock)
		op->flags = OP_ATOMIC;
	return op;
}

/* Returns the register that holds the r/m operand: scratch, if it had to be loaded. */
static inline u8 read_rm(struct lowering *out, const struct x86_encoding *code, unsigned int size)
{
	if (!code->memory)
		return value_of(code, code->rm, size);
	access_memory(out, code, OP_LOAD, REGISTER_SCRATCH, size);
	return REGISTER_SCRATCH;
}

/* An OP_STORE or OP_UPDATE of the r/m operand, with a value that is not modelled. */
static inline void destroy_rm(struct lowering *out, const struct x86_encoding *code,
			      enum op_kind kind, unsigned int size)
{
	if (code->memory)
		access_memory(out, code, kind, REGISTER_NONE, size);
	else
		clobber(out, written(code, code->rm, size));
}

/* reg = something not modelled, made from the r/m operand. */
static inline void derive_from_rm(struct lowering *out, const struct x86_encoding *code,
				  unsigned int size)
{
	read_rm(out, code, size);
	clobber(out, x86_register(code->reg));
}

/* Returns what an access should name as its result: a partial write only destroys. */
static inline u8 receive(struct lowering *out, u8 reg, unsigned int size)
{
	if (size >= 4)
		return reg;
	clobber(out, reg);
	return REGISTER_NONE;
}
