#include "arch/x86_64/format.h"

#include <inttypes.h>

#include "arch/disassembler.h"
#include "arch/x86_64/lower.h"
#include "arch/x86_64/operands.h"

/*
 * Text for what capstone 4 lacks or garbles: mask registers, the AVX-512 that string routines and
 * vectorised loops use, and AMX. A name is split by `|` if W chooses between two, and `?` stands
 * for a predicate. The operands are in AT&T order:
 *            reg   r/m   extra
 *   vector    R     M     S        x  r/m, as a 16-byte register
 *   mask      K     k     s        i  the immediate
 *   general   G     g
 *   tile      T     t     u
 */
struct spelling {
	u8 map, selector, opcode;
	const char *name, *operands;
};

/* clang-format off */
#define MASK_SPELLINGS(opcode, name, operands)						\
	{ MAP_0F, SELECT_NONE, opcode, name "w|" name "q", operands },			\
	{ MAP_0F, SELECT_66, opcode, name "b|" name "d", operands }

static const struct spelling vex_spellings[] = {
	MASK_SPELLINGS(0x41, "kand", "ksK"),
	MASK_SPELLINGS(0x42, "kandn", "ksK"),
	MASK_SPELLINGS(0x44, "knot", "kK"),
	MASK_SPELLINGS(0x45, "kor", "ksK"),
	MASK_SPELLINGS(0x46, "kxnor", "ksK"),
	MASK_SPELLINGS(0x47, "kxor", "ksK"),
	MASK_SPELLINGS(0x4a, "kadd", "ksK"),
	MASK_SPELLINGS(0x90, "kmov", "kK"),
	MASK_SPELLINGS(0x91, "kmov", "Kk"),
	MASK_SPELLINGS(0x92, "kmov", "gK"),
	MASK_SPELLINGS(0x93, "kmov", "kG"),
	MASK_SPELLINGS(0x98, "kortest", "kK"),
	MASK_SPELLINGS(0x99, "ktest", "kK"),
	{ MAP_0F, SELECT_NONE, 0x4b, "kunpckwd|kunpckdq", "ksK" },
	{ MAP_0F, SELECT_66, 0x4b, "kunpckbw", "ksK" },
	{ MAP_0F, SELECT_F2, 0x92, "kmovd|kmovq", "gK" },
	{ MAP_0F, SELECT_F2, 0x93, "kmovd|kmovq", "kG" },
	{ MAP_0F3A, SELECT_66, 0x30, "kshiftrb|kshiftrw", "ikK" },
	{ MAP_0F3A, SELECT_66, 0x31, "kshiftrd|kshiftrq", "ikK" },
	{ MAP_0F3A, SELECT_66, 0x32, "kshiftlb|kshiftlw", "ikK" },
	{ MAP_0F3A, SELECT_66, 0x33, "kshiftld|kshiftlq", "ikK" },
	{ MAP_0F38, SELECT_66, 0x5a, "vbroadcasti128", "xR" },
	{ MAP_0F38, SELECT_NONE, 0x49, "ldtilecfg", "t" },
	{ MAP_0F38, SELECT_66, 0x49, "sttilecfg", "t" },
	{ MAP_0F38, SELECT_F2, 0x49, "tilezero", "T" },
	{ MAP_0F38, SELECT_66, 0x4b, "tileloaddt1", "tT" },
	{ MAP_0F38, SELECT_F3, 0x4b, "tilestored", "Tt" },
	{ MAP_0F38, SELECT_F2, 0x4b, "tileloadd", "tT" },
	{ MAP_0F38, SELECT_F3, 0x5c, "tdpbf16ps", "utT" },
	{ MAP_0F38, SELECT_NONE, 0x5e, "tdpbuud", "utT" },
	{ MAP_0F38, SELECT_66, 0x5e, "tdpbusd", "utT" },
	{ MAP_0F38, SELECT_F3, 0x5e, "tdpbsud", "utT" },
	{ MAP_0F38, SELECT_F2, 0x5e, "tdpbssd", "utT" },
};

static const struct spelling evex_spellings[] = {
	{ MAP_0F, SELECT_66, 0x64, "vpcmpgtb", "MSK" },
	{ MAP_0F, SELECT_66, 0x65, "vpcmpgtw", "MSK" },
	{ MAP_0F, SELECT_66, 0x66, "vpcmpgtd", "MSK" },
	{ MAP_0F, SELECT_66, 0x6f, "vmovdqa32|vmovdqa64", "MR" },
	{ MAP_0F, SELECT_F3, 0x6f, "vmovdqu32|vmovdqu64", "MR" },
	{ MAP_0F, SELECT_F2, 0x6f, "vmovdqu8|vmovdqu16", "MR" },
	{ MAP_0F, SELECT_66, 0x74, "vpcmpeqb", "MSK" },
	{ MAP_0F, SELECT_66, 0x75, "vpcmpeqw", "MSK" },
	{ MAP_0F, SELECT_66, 0x76, "vpcmpeqd", "MSK" },
	{ MAP_0F, SELECT_66, 0x7f, "vmovdqa32|vmovdqa64", "RM" },
	{ MAP_0F, SELECT_F3, 0x7f, "vmovdqu32|vmovdqu64", "RM" },
	{ MAP_0F, SELECT_F2, 0x7f, "vmovdqu8|vmovdqu16", "RM" },
	{ MAP_0F, SELECT_66, 0xd4, "vpaddq", "MSR" },
	{ MAP_0F, SELECT_66, 0xda, "vpminub", "MSR" },
	{ MAP_0F, SELECT_66, 0xdb, "vpandd|vpandq", "MSR" },
	{ MAP_0F, SELECT_66, 0xde, "vpmaxub", "MSR" },
	{ MAP_0F, SELECT_66, 0xdf, "vpandnd|vpandnq", "MSR" },
	{ MAP_0F, SELECT_66, 0xe7, "vmovntdq", "RM" },
	{ MAP_0F, SELECT_66, 0xeb, "vpord|vporq", "MSR" },
	{ MAP_0F, SELECT_66, 0xef, "vpxord|vpxorq", "MSR" },
	{ MAP_0F, SELECT_66, 0xf8, "vpsubb", "MSR" },
	{ MAP_0F, SELECT_66, 0xf9, "vpsubw", "MSR" },
	{ MAP_0F, SELECT_66, 0xfa, "vpsubd", "MSR" },
	{ MAP_0F, SELECT_66, 0xfb, "vpsubq", "MSR" },
	{ MAP_0F, SELECT_66, 0xfc, "vpaddb", "MSR" },
	{ MAP_0F, SELECT_66, 0xfd, "vpaddw", "MSR" },
	{ MAP_0F, SELECT_66, 0xfe, "vpaddd", "MSR" },
	{ MAP_0F38, SELECT_66, 0x00, "vpshufb", "MSR" },
	{ MAP_0F38, SELECT_66, 0x18, "vbroadcastss", "xR" },
	{ MAP_0F38, SELECT_66, 0x26, "vptestmb|vptestmw", "MSK" },
	{ MAP_0F38, SELECT_F3, 0x26, "vptestnmb|vptestnmw", "MSK" },
	{ MAP_0F38, SELECT_66, 0x27, "vptestmd|vptestmq", "MSK" },
	{ MAP_0F38, SELECT_F3, 0x27, "vptestnmd|vptestnmq", "MSK" },
	{ MAP_0F38, SELECT_66, 0x29, "vpcmpeqq", "MSK" },
	{ MAP_0F38, SELECT_66, 0x39, "vpminsd|vpminsq", "MSR" },
	{ MAP_0F38, SELECT_66, 0x3b, "vpminud|vpminuq", "MSR" },
	{ MAP_0F38, SELECT_66, 0x3d, "vpmaxsd|vpmaxsq", "MSR" },
	{ MAP_0F38, SELECT_66, 0x3f, "vpmaxud|vpmaxuq", "MSR" },
	{ MAP_0F38, SELECT_66, 0x58, "vpbroadcastd", "xR" },
	{ MAP_0F38, SELECT_66, 0x59, "vbroadcasti32x2|vpbroadcastq", "xR" },
	{ MAP_0F38, SELECT_66, 0x76, "vpermi2d|vpermi2q", "MSR" },
	{ MAP_0F38, SELECT_66, 0x78, "vpbroadcastb", "xR" },
	{ MAP_0F38, SELECT_66, 0x79, "vpbroadcastw", "xR" },
	{ MAP_0F38, SELECT_66, 0x7a, "vpbroadcastb", "gR" },
	{ MAP_0F38, SELECT_66, 0x7b, "vpbroadcastw", "gR" },
	{ MAP_0F38, SELECT_66, 0x7c, "vpbroadcastd|vpbroadcastq", "gR" },
	{ MAP_0F38, SELECT_66, 0x7e, "vpermt2d|vpermt2q", "MSR" },
	{ MAP_0F3A, SELECT_66, 0x1e, "vpcmp?ud|vpcmp?uq", "iMSK" },
	{ MAP_0F3A, SELECT_66, 0x1f, "vpcmp?d|vpcmp?q", "iMSK" },
	{ MAP_0F3A, SELECT_66, 0x25, "vpternlogd|vpternlogq", "iMSR" },
	{ MAP_0F3A, SELECT_66, 0x3e, "vpcmp?ub|vpcmp?uw", "iMSK" },
	{ MAP_0F3A, SELECT_66, 0x3f, "vpcmp?b|vpcmp?w", "iMSK" },
};

static const struct spelling legacy_spellings[] = {
	{ MAP_0F, SELECT_NONE, 0xb9, "ud1", "gG" },
	{ MAP_0F, SELECT_NONE, 0xff, "ud0", "gG" },
};

/* Instructions without operands, by their last byte. */
static const struct {
	u8 scheme, opcode, modrm;
	const char *name;
} plain_spellings[] = {
	{ SCHEME_LEGACY, 0x01, 0xe8, "serialize" },
	{ SCHEME_LEGACY, 0x01, 0xee, "rdpkru" },
	{ SCHEME_LEGACY, 0x01, 0xef, "wrpkru" },
	{ SCHEME_LEGACY, 0x01, 0xfa, "monitorx" },
	{ SCHEME_LEGACY, 0x01, 0xfb, "mwaitx" },
	{ SCHEME_VEX, 0x49, 0xc0, "tilerelease" },
};
/* clang-format on */

static const struct spelling *find_in(const struct spelling *spellings, size_t count,
				      const struct x86_encoding *code)
{
	for (size_t i = 0; i < count; i++)
		if (spellings[i].map == code->map && spellings[i].selector == code->selector &&
		    spellings[i].opcode == code->opcode)
			return &spellings[i];
	return NULL;
}

static const struct spelling *find_spelling(const struct x86_encoding *code)
{
	if (code->scheme == SCHEME_EVEX)
		return find_in(evex_spellings, ARRAY_SIZE(evex_spellings), code);
	if (code->scheme == SCHEME_VEX)
		return find_in(vex_spellings, ARRAY_SIZE(vex_spellings), code);
	return find_in(legacy_spellings, ARRAY_SIZE(legacy_spellings), code);
}

static const char *find_plain_name(const struct x86_encoding *code)
{
	enum x86_map map = code->scheme == SCHEME_VEX ? MAP_0F38 : MAP_0F;

	for (size_t i = 0; i < ARRAY_SIZE(plain_spellings); i++)
		if (plain_spellings[i].scheme == code->scheme && code->map == map &&
		    !code->selector && plain_spellings[i].opcode == code->opcode &&
		    plain_spellings[i].modrm == code->modrm)
			return plain_spellings[i].name;
	return NULL;
}

static void put_general(struct buffer *text, u8 number, bool wide)
{
	const char *name = arch_x86_64.register_name(x86_register(number));

	if (wide)
		buffer_printf(text, "%%%s", name);
	else if (x86_register(number) >= R8)
		buffer_printf(text, "%%%sd", name);
	else
		buffer_printf(text, "%%e%s", name + 1);
}

static void put_vector(struct buffer *text, u8 number, unsigned int size)
{
	buffer_printf(text, "%%%cmm%u", "xyz"[size / 32], number);
}

static void put_memory(struct buffer *text, const struct x86_encoding *code)
{
	s64 offset = code->displacement;
	bool has_registers = code->base != REGISTER_NONE || code->index != REGISTER_NONE;

	if (code->segment)
		buffer_puts(text, code->segment == PREFIX_FS ? "%fs:" : "%gs:");
	if (offset || !has_registers)
		buffer_printf(text, "%s0x%" PRIx64, offset < 0 ? "-" : "",
			      offset < 0 ? -(u64)offset : (u64)offset);
	if (code->rip_relative)
		buffer_puts(text, "(%rip)");
	if (has_registers)
		buffer_puts(text, "(");
	if (code->base != REGISTER_NONE)
		put_general(text, code->base, !code->short_address);
	if (code->index != REGISTER_NONE) {
		buffer_puts(text, ", ");
		put_general(text, code->index, !code->short_address);
		buffer_printf(text, ", %u", code->scale);
	}
	if (has_registers)
		buffer_puts(text, ")");
	if (code->broadcast)
		buffer_printf(text, "{1to%d}", code->vector_size / (code->wide ? 8 : 4));
}

static void put_operand(struct buffer *text, const struct x86_encoding *code, char letter)
{
	bool is_rm = strchr("Mxkgt", letter);
	u8 number = strchr("Ssu", letter) ? code->source : code->reg;

	if (is_rm)
		number = code->rm;
	if (is_rm && code->memory)
		put_memory(text, code);
	else if (letter == 'i')
		buffer_printf(text, "$0x%x", (u8)code->immediate);
	else if (strchr("RMSx", letter))
		put_vector(text, number, letter == 'x' ? 16 : code->vector_size);
	else if (strchr("Gg", letter))
		put_general(text, number, code->wide);
	else
		buffer_printf(text, strchr("Kks", letter) ? "%%k%u" : "%%tmm%u", number & 7u);
}

/* Returns whether the name says what the immediate does. */
static bool put_name(struct buffer *text, const struct x86_encoding *code, const char *name)
{
	static const char *const predicates[] = { "eq", "lt", "le", "", "neq", "nlt", "nle" };
	u8 number = code->immediate;
	const char *predicate = number < ARRAY_SIZE(predicates) ? predicates[number] : "";
	bool has_predicate = *predicate && strchr(name, '?');

	if (code->wide && strchr(name, '|'))
		name = strchr(name, '|') + 1;
	for (; *name && *name != '|'; name++) {
		if (*name == '?')
			buffer_puts(text, predicate);
		else
			buffer_append(text, name, 1);
	}
	return has_predicate;
}

static void spell(struct buffer *text, const struct x86_encoding *code,
		  const struct spelling *spelling)
{
	const char *first = spelling->operands + put_name(text, code, spelling->name);

	for (const char *letter = first; *letter; letter++) {
		buffer_puts(text, letter == first ? " " : ", ");
		put_operand(text, code, *letter);
	}
	if (code->mask)
		buffer_printf(text, "{%%k%u}%s", code->mask, code->zeroing ? "{z}" : "");
}

/* For an instruction that nobody has a name for: its bytes, and what we know that it touches. */
static void describe(struct buffer *text, const struct x86_encoding *code, const u8 *bytes,
		     const struct op *access)
{
	for (unsigned int i = 0; i < code->length; i++)
		buffer_printf(text, "%s0x%02x", i ? "," : ".byte ", bytes[i]);
	if (access && code->memory && !access->operand.opaque) {
		buffer_puts(text, access->kind == OP_LOAD ? " # reads " : " # writes ");
		put_memory(text, code);
	}
}

/* Capstone 4 takes such an index for a vector register. */
static bool confuses_capstone(const struct x86_encoding *code, const struct op *access)
{
	return code->scheme == SCHEME_EVEX && code->source >= 16 && access &&
	       access->operand.index != REGISTER_NONE;
}

void x86_format(struct disassembler *disassembler, const u8 *bytes, size_t size, u64 address,
		struct buffer *text)
{
	const struct spelling *spelling;
	const struct op *access = NULL;
	struct op ops[INSN_MAX_OPS];
	struct x86_encoding code;
	const char *name;
	struct insn insn;

	if (!x86_parse(bytes, size, &code)) {
		buffer_puts(text, "(bad)");
		return;
	}
	x86_decode(bytes, size, address, true, &insn, ops);
	if (insn.op_count && op_accesses_memory(&ops[0]))
		access = &ops[0];
	if (access && code.compressed)
		code.displacement = access->operand.constant;

	name = find_plain_name(&code);
	spelling = find_spelling(&code);
	if (name)
		buffer_puts(text, name);
	else if (spelling)
		spell(text, &code, spelling);
	else if (confuses_capstone(&code, access) ||
		 !disassemble(disassembler, bytes, code.length, address, text))
		describe(text, &code, bytes, access);
}
