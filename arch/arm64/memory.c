#include "arch/arm64/memory.h"

#define TAG_GRANULE 16

/* As pairs, single registers and tags all encode it; the even values do not write back. */
enum indexing {
	PLAIN_OFFSET = 0,
	POST_INDEX = 1,
	PRE_INDEX = 3,
};

/* What an instruction does to one register's worth of memory. */
struct access {
	enum op_kind kind;
	unsigned int size;
	u8 flags;
};

static bool is_vector(u32 word)
{
	return bit(word, 26);
}

static enum op_kind direction(u32 word)
{
	return bit(word, 22) ? OP_LOAD : OP_STORE;
}

static unsigned int integer_size(u32 word)
{
	return 1u << field(word, 31, 30);
}

static struct access vector_access(enum op_kind kind, unsigned int size)
{
	return (struct access){ kind, size, size == 4 || size == 8 ? OP_FLOAT : OP_VECTOR };
}

static void move(struct lowering *out, struct access access, u8 reg, struct operand address)
{
	bool tracked = !(access.flags & (OP_FLOAT | OP_VECTOR | OP_PREFETCH));
	struct op *op = emit(out, access.kind, tracked ? reg : REGISTER_NONE, access.size, address);

	op->flags = access.flags;
	if (tracked && access.kind == OP_STORE && reg == REGISTER_NONE)
		set_immediate(op, 0);
}

static struct operand at_base(u32 word, s64 offset)
{
	return operand_offset(register_or_sp(word, RN), offset);
}

static struct operand indexed_address(u32 word, enum indexing indexing, s64 offset)
{
	return at_base(word, indexing == POST_INDEX ? 0 : offset);
}

static void write_back(struct lowering *out, u32 word, enum indexing indexing, s64 offset)
{
	if (indexing == POST_INDEX || indexing == PRE_INDEX)
		advance(out, register_or_sp(word, RN), offset);
}

static void move_indexed(struct lowering *out, u32 word, struct access access,
			 enum indexing indexing, s64 offset)
{
	move(out, access, register_or_zero(word, RT), indexed_address(word, indexing, offset));
	write_back(out, word, indexing, offset);
}

static void move_pair(struct lowering *out, u32 word, struct access access, struct operand address)
{
	u8 first = register_or_zero(word, RT);
	bool loses_base = access.kind == OP_LOAD && !is_vector(word) && first == address.base;

	move(out, access, loses_base ? REGISTER_SCRATCH : first, address);
	address.constant += access.size;
	move(out, access, register_or_zero(word, RT2), address);
	if (loses_base)
		assign(out, first, 8, operand_register(REGISTER_SCRATCH));
}

static bool lower_pair(struct lowering *out, u32 word)
{
	unsigned int form = field(word, 31, 30), unit;
	struct access access = { direction(word), register_size(word), 0 };
	enum indexing indexing = field(word, 24, 23);
	s64 offset;

	if (is_vector(word))
		access = vector_access(direction(word), 4u << form);
	unit = access.size;
	if (!is_vector(word) && form == 1 && access.kind == OP_LOAD) { /* ldpsw */
		access.flags = OP_SIGNED;
	} else if (!is_vector(word) && form == 1) { /* stgp */
		access.size = 8;
		unit = TAG_GRANULE;
	}

	offset = signed_field(word, 21, 15) * unit;
	move_pair(out, word, access, indexed_address(word, indexing, offset));
	write_back(out, word, indexing, offset);
	return form != 3;
}

static void lower_compare_swap_pair(struct lowering *out, u32 word)
{
	u8 first = register_or_sp(word, RS) & ~1;

	move(out, (struct access){ OP_UPDATE, bit(word, 30) ? 16 : 8, OP_ATOMIC }, REGISTER_NONE,
	     at_base(word, 0));
	clobber(out, first);
	if (first + 1 != ARM64_STACK_POINTER)
		clobber(out, first + 1);
}

static bool lower_exclusive(struct lowering *out, u32 word)
{
	struct access access = { direction(word), integer_size(word), OP_ATOMIC };
	bool exclusive = !bit(word, 23), paired = bit(word, 21);

	if (exclusive && paired && !bit(word, 31)) {
		lower_compare_swap_pair(out, word);
	} else if (exclusive) {
		if (paired)
			move_pair(out, word, access, at_base(word, 0));
		else
			move_indexed(out, word, access, PLAIN_OFFSET, 0);
		if (access.kind == OP_STORE)
			clobber(out, register_or_zero(word, RS));
	} else if (paired) { /* cas */
		access.kind = OP_UPDATE;
		move(out, access, register_or_zero(word, RS), at_base(word, 0));
	} else { /* ldar and stlr only order the access, as every x86 move does */
		access.flags = 0;
		move_indexed(out, word, access, PLAIN_OFFSET, 0);
	}
	return !bit(word, 24);
}

/* ld1 to ld4 and st1 to st4. 0 for a reserved encoding. */
static unsigned int structure_size(u32 word)
{
	static const u8 whole_registers[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	unsigned int lanes = 2 * bit(word, 13) + bit(word, 21) + 1;

	if (!bit(word, 24))
		return whole_registers[field(word, 15, 12)] * (bit(word, 30) ? 16 : 8);
	switch (field(word, 15, 14)) {
	case 0 ... 1:
		return lanes << bit(word, 14);
	case 2:
		return lanes * (bit(word, 10) ? 8 : 4);
	default: /* replicated to all lanes */
		return lanes << field(word, 11, 10);
	}
}

static bool lower_structures(struct lowering *out, u32 word)
{
	struct access access = { direction(word), structure_size(word), OP_VECTOR };
	u8 base = register_or_sp(word, RN), step = register_or_zero(word, RM);

	move(out, access, REGISTER_NONE, at_base(word, 0));
	if (bit(word, 23))
		assign(out, base, 8,
		       step == REGISTER_NONE ? at_base(word, access.size)
					     : operand_pair(base, step));
	return access.size && !bit(word, 31);
}

static const struct access prefetch = { OP_LOAD, 1, OP_PREFETCH };

static bool lower_literal(struct lowering *out, u32 word)
{
	unsigned int form = field(word, 31, 30);
	struct access access = { OP_LOAD, form == 1 ? 8 : 4, form == 2 ? OP_SIGNED : 0 };

	if (is_vector(word))
		access = vector_access(OP_LOAD, 4u << form);
	else if (form == 3)
		access = prefetch;
	move(out, access, register_or_zero(word, RT),
	     operand_in_image(out->insn->address + signed_field(word, 23, 5) * WORD_SIZE));
	return access.size <= 16;
}

/* What a single register's offset or index is multiplied by. */
static unsigned int single_unit(u32 word)
{
	return is_vector(word) && bit(word, 23) ? 16 : integer_size(word);
}

static struct access single_access(u32 word)
{
	if (is_vector(word))
		return vector_access(direction(word), single_unit(word));
	if (!bit(word, 23))
		return (struct access){ direction(word), integer_size(word), 0 };
	if (integer_size(word) == 8)
		return prefetch;
	return (struct access){ OP_LOAD, integer_size(word), OP_SIGNED };
}

static bool lower_atomic(struct lowering *out, u32 word)
{
	enum {
		SWAP = 8,
		LOAD_ACQUIRE = 12
	};
	struct access access = { OP_UPDATE, integer_size(word), OP_ATOMIC };
	unsigned int operation = field(word, 15, 12);

	if (operation == LOAD_ACQUIRE)
		access = (struct access){ OP_LOAD, integer_size(word), 0 };
	move_indexed(out, word, access, PLAIN_OFFSET, 0);
	return !is_vector(word) && (operation <= SWAP || operation == LOAD_ACQUIRE);
}

/* ldraa and ldrab. */
static bool lower_authenticated(struct lowering *out, u32 word)
{
	s64 offset = 8 * sign_extend((u32)bit(word, 22) << 9 | field(word, 20, 12), 10);

	move_indexed(out, word, (struct access){ OP_LOAD, 8, 0 },
		     bit(word, 11) ? PRE_INDEX : PLAIN_OFFSET, offset);
	return !is_vector(word) && integer_size(word) == 8;
}

static bool lower_single(struct lowering *out, u32 word)
{
	s32 unit = (s32)single_unit(word);

	if (bit(word, 24))
		move_indexed(out, word, single_access(word), PLAIN_OFFSET,
			     (s64)field(word, 21, 10) * unit);
	else if (!bit(word, 21))
		move_indexed(out, word, single_access(word), field(word, 11, 10),
			     signed_field(word, 20, 12));
	else if (bit(word, 10))
		return lower_authenticated(out, word);
	else if (!bit(word, 11))
		return lower_atomic(out, word);
	else
		move(out, single_access(word), register_or_zero(word, RT),
		     operand_extended(register_or_sp(word, RN), register_or_zero(word, RM),
				      extension_option(word), bit(word, 12) ? unit : 1));
	return true;
}

/* Of the instructions for memory tags, only stzg and stz2g touch data. */
static void lower_tags(struct lowering *out, u32 word)
{
	s64 offset = signed_field(word, 20, 12) * TAG_GRANULE;
	struct access zeroes = { OP_STORE, TAG_GRANULE << bit(word, 23), 0 };
	enum indexing indexing = field(word, 11, 10);

	if (bit(word, 22) && indexing == 0) /* ldg, ldgm */
		clobber(out, register_or_zero(word, RT));
	else if (bit(word, 22))
		move(out, zeroes, REGISTER_NONE, indexed_address(word, indexing, offset));
	write_back(out, word, indexing, offset);
}

/* cpy and set keep their progress in their registers, in a way that the processor chooses. */
static void lower_copy_or_set(struct lowering *out, u32 word)
{
	struct operand address = operand_register(register_or_zero(word, RS));

	address.opaque = true;
	if (field(word, 23, 22) != 3) {
		emit(out, OP_LOAD, REGISTER_NONE, 1, address)->flags = OP_VARIABLE_SIZE;
		clobber(out, address.base);
	}
	address.base = register_or_zero(word, RD);
	emit(out, OP_STORE, REGISTER_NONE, 1, address)->flags = OP_VARIABLE_SIZE;
	clobber(out, address.base);
	clobber(out, register_or_zero(word, RN));
	out->insn->flags |= INSN_REPEATS;
}

static bool lower_extensions(struct lowering *out, u32 word)
{
	if (matches(word, 0xff200000, 0xd9200000))
		lower_tags(out, word);
	else if (matches(word, 0x3f200c00, 0x19000000)) /* ldapur, stlur */
		move_indexed(out, word, single_access(word), PLAIN_OFFSET,
			     signed_field(word, 20, 12));
	else if (matches(word, 0xfb200c00, 0x19000400))
		lower_copy_or_set(out, word);
	else
		return false;
	return true;
}

bool arm64_lower_memory(struct lowering *out, u32 word)
{
	switch (field(word, 29, 28)) {
	case 0:
		return is_vector(word) ? lower_structures(out, word) : lower_exclusive(out, word);
	case 1:
		return bit(word, 24) ? lower_extensions(out, word) : lower_literal(out, word);
	case 2:
		return lower_pair(out, word);
	default:
		return lower_single(out, word);
	}
}
