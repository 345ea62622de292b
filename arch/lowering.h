/* What the back ends build an instruction with. */
#pragma once

#include "arch/insn.h"

struct lowering {
	struct insn *insn;
	struct op *ops;
	bool kernel;
};

static inline struct lowering lowering_start(struct insn *insn, struct op *ops, u64 address,
					     bool kernel)
{
	*insn = (struct insn){ .address = address, .ops = ops, .target_register = REGISTER_NONE };
	return (struct lowering){ insn, ops, kernel };
}

/* The low `count` bits, for a count of 1 to 64. */
static inline u64 low_bits(unsigned int count)
{
	return ~0ull >> (64 - count);
}

static inline u64 truncate_to(u64 value, unsigned int bytes)
{
	return value & low_bits(8 * bytes);
}

static inline s64 sign_extend(u64 value, unsigned int bits)
{
	return (s64)(value << (64 - bits)) >> (64 - bits);
}

static inline struct operand operand_sum(u8 base, u8 index, s32 scale, s64 constant)
{
	return (struct operand){
		.constant = constant,
		.scale = index == REGISTER_NONE ? 0 : scale,
		.base = base,
		.index = index,
		.segment = REGISTER_NONE,
	};
}

static inline struct operand operand_offset(u8 base, s64 constant)
{
	return operand_sum(base, REGISTER_NONE, 0, constant);
}

static inline struct operand operand_register(u8 reg)
{
	return operand_offset(reg, 0);
}

static inline struct operand operand_constant(s64 constant)
{
	return operand_offset(REGISTER_NONE, constant);
}

static inline struct operand operand_pair(u8 first, u8 second)
{
	return operand_sum(first, second, 1, 0);
}

static inline struct operand operand_extended(u8 base, u8 index, enum extension extension,
					      s32 scale)
{
	struct operand operand = operand_sum(base, index, scale, 0);

	if (index != REGISTER_NONE)
		operand.extension = extension;
	return operand;
}

static inline struct operand operand_scaled(u8 index, s32 scale)
{
	return operand_sum(REGISTER_NONE, index, scale, 0);
}

static inline struct operand operand_in_image(u64 address)
{
	struct operand operand = operand_constant((s64)address);

	operand.pc_relative = true;
	return operand;
}

/* The widest left shift that a scale can hold. */
#define MAX_SCALE_SHIFT 30

static inline struct op *emit(struct lowering *out, enum op_kind kind, u8 reg, unsigned int size,
			      struct operand operand)
{
	struct op *op = &out->ops[out->insn->op_count++];

	*op = (struct op){ .operand = operand, .size = size, .kind = kind, .reg = reg };
	return op;
}

static inline void clobber(struct lowering *out, u8 reg)
{
	if (reg != REGISTER_NONE)
		out->insn->clobbers |= REGISTER_BIT(reg);
}

/* An operation on registers. A result that is discarded or partial is not modelled. */
static inline void compute(struct lowering *out, enum op_kind kind, u8 reg, unsigned int size,
			   struct operand operand)
{
	if (size < 4)
		clobber(out, reg);
	else if (reg != REGISTER_NONE)
		emit(out, kind, reg, size, operand);
}

static inline void assign(struct lowering *out, u8 reg, unsigned int size, struct operand operand)
{
	compute(out, OP_SET, reg, size, operand);
}

static inline void advance(struct lowering *out, u8 reg, s64 distance)
{
	assign(out, reg, 8, operand_offset(reg, distance));
}

static inline void set_immediate(struct op *op, s64 immediate)
{
	op->has_immediate = true;
	op->immediate = (s32)immediate;
}

static inline void transfer(struct lowering *out, enum control control, u64 target)
{
	out->insn->control = control;
	out->insn->target = target;
}

static inline void transfer_through(struct lowering *out, enum control control, u8 reg)
{
	out->insn->control = control;
	out->insn->target_register = reg;
}

/* Forgets all but the length. */
static inline void give_up(struct lowering *out, unsigned int register_count)
{
	u8 length = out->insn->length;

	lowering_start(out->insn, out->ops, out->insn->address, out->kernel);
	out->insn->length = length;
	out->insn->flags = INSN_UNDECODED;
	out->insn->clobbers = low_bits(register_count);
}
