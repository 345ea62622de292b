#include "arch/x86_64/system.h"

#define RDX_RAX (REGISTER_BIT(RAX) | REGISTER_BIT(RDX))
#define RAX_TO_RDX (RDX_RAX | REGISTER_BIT(RBX) | REGISTER_BIT(RCX))

enum {
	FXSAVE_SIZE = 512,
	XSAVE_SIZE = 576, /* the legacy area and the header; the rest depends on the processor */
	DESCRIPTOR_TABLE_SIZE = 10,
};

static void access_state(struct lowering *out, const struct x86_encoding *code, enum op_kind kind,
			 unsigned int size)
{
	access_memory(out, code, kind, REGISTER_NONE, size)->flags =
		size == XSAVE_SIZE ? OP_VARIABLE_SIZE : 0;
}

/* Prefetches, flushes and write-backs name a line, by any one of its bytes. */
static void touch_line(struct lowering *out, const struct x86_encoding *code)
{
	access_memory(out, code, OP_LOAD, REGISTER_NONE, 1)->flags = OP_PREFETCH;
}

static void lower_descriptor_table(struct lowering *out, const struct x86_encoding *code)
{
	switch (x86_group(code)) {
	case 0 ... 1: /* sgdt, sidt */
		access_state(out, code, OP_STORE, DESCRIPTOR_TABLE_SIZE);
		break;
	case 2 ... 3: /* lgdt, lidt */
		access_state(out, code, OP_LOAD, DESCRIPTOR_TABLE_SIZE);
		break;
	case 4: /* smsw */
		access_state(out, code, OP_STORE, 2);
		break;
	case 5: /* rstorssp */
		access_state(out, code, OP_UPDATE, 8);
		break;
	case 6: /* lmsw */
		access_state(out, code, OP_LOAD, 2);
		break;
	default: /* invlpg does not touch what it names */
		break;
	}
}

static void lower_0f01(struct lowering *out, const struct x86_encoding *code)
{
	switch (code->modrm) {
	case 0x00 ... 0xbf:
		lower_descriptor_table(out, code);
		break;
	case 0xc1: /* vmcall */
	case 0xd9: /* vmmcall */
	case 0xc5: /* pconfig */
	case 0xd4: /* vmfunc */
		clobber(out, RAX);
		break;
	case 0xc0: /* enclv, encls, enclu */
	case 0xcf:
	case 0xd7:
	case 0xfe: /* rmpadjust, pvalidate */
	case 0xff:
		out->insn->clobbers = RAX_TO_RDX;
		break;
	case 0xc2 ... 0xc3: /* vmlaunch, vmresume, tdcall, vmrun: other code runs meanwhile */
	case 0xcc:
	case 0xd8:
		out->insn->clobbers = low_bits(X86_REGISTERS) & ~REGISTER_BIT(RSP);
		break;
	case 0xd0: /* xgetbv, rdpkru, rdpru */
	case 0xee:
	case 0xfd:
		out->insn->clobbers = RDX_RAX;
		break;
	case 0xe0 ... 0xe7: /* smsw */
		clobber(out, x86_register(code->rm));
		break;
	case 0xf9: /* rdtscp */
		out->insn->clobbers = RDX_RAX | REGISTER_BIT(RCX);
		break;
	case 0xfc: /* clzero */
		emit(out, OP_STORE, REGISTER_NONE, CACHE_LINE_SIZE, operand_register(RAX))->flags =
			OP_VARIABLE_SIZE;
		break;
	default:
		break;
	}
}

static void lower_segment_base(struct lowering *out, const struct x86_encoding *code)
{
	u8 reg = x86_register(code->rm);

	if (x86_group(code) == 0)
		assign(out, reg, code->operand_size, operand_register(REGISTER_THREAD));
	else if (x86_group(code) == 1 && out->kernel)
		assign(out, reg, code->operand_size, operand_register(REGISTER_PER_CPU));
	else if (x86_group(code) == 1)
		clobber(out, reg);
}

static void lower_0fae(struct lowering *out, const struct x86_encoding *code)
{
	unsigned int group = x86_group(code);

	if (!code->memory) {
		if (code->selector == SELECT_F3)
			lower_segment_base(out, code);
	} else if (group <= 1) { /* fxsave, fxrstor */
		access_state(out, code, group == 0 ? OP_STORE : OP_LOAD, FXSAVE_SIZE);
	} else if (group <= 3) { /* ldmxcsr, stmxcsr */
		access_state(out, code, group == 3 ? OP_STORE : OP_LOAD, 4);
	} else if (code->selector == SELECT_F3) { /* ptwrite, clrssbsy */
		access_state(out, code, group == 4 ? OP_LOAD : OP_UPDATE,
			     group == 4 ? code->operand_size : 8);
	} else if (group == 7 || code->selector == SELECT_66) { /* clflush, clwb */
		touch_line(out, code);
	} else { /* xsave, xrstor, xsaveopt */
		access_state(out, code, group == 5 ? OP_LOAD : OP_STORE, XSAVE_SIZE);
	}
}

static bool lower_0fc7(struct lowering *out, const struct x86_encoding *code)
{
	unsigned int group = x86_group(code);

	if (!code->memory) { /* rdrand, rdseed, rdpid; senduipi only reads */
		if (group != 6 || code->selector != SELECT_F3)
			clobber(out, x86_register(code->rm));
		return group >= 6;
	}
	switch (group) {
	case 1: /* cmpxchg8b, cmpxchg16b */
		access_memory(out, code, OP_UPDATE, REGISTER_NONE, code->wide ? 16 : 8);
		out->insn->clobbers = RDX_RAX;
		return true;
	case 3 ... 5: /* xrstors, xsavec, xsaves */
		access_state(out, code, group == 3 ? OP_LOAD : OP_STORE, XSAVE_SIZE);
		return true;
	case 6 ... 7: /* vmptrld, vmclear, vmxon; vmptrst */
		access_state(out, code, group == 6 ? OP_LOAD : OP_STORE, 8);
		return true;
	default:
		return false;
	}
}

/* The opcodes that older processors run as a nop, which is why endbr and prefetches are here. */
static void lower_hint(struct lowering *out, const struct x86_encoding *code)
{
	bool prefetch = code->opcode == 0x0d || (code->opcode == 0x18 && x86_group(code) < 4);

	if (prefetch && code->memory)
		touch_line(out, code);
	else if (code->opcode == 0x1e && code->selector == SELECT_F3 && !code->memory &&
		 x86_group(code) == 1) /* rdssp */
		clobber(out, x86_register(code->rm));
	else
		out->insn->flags |= INSN_NOP;
}

bool x86_lower_system(struct lowering *out, const struct x86_encoding *code)
{
	switch (code->opcode) {
	case 0x00: /* sldt, str; lldt, ltr, verr, verw */
		if (x86_group(code) < 2)
			destroy_rm(out, code, OP_STORE, 2);
		else
			read_rm(out, code, 2);
		return true;
	case 0x01:
		lower_0f01(out, code);
		return true;
	case 0x02 ... 0x03: /* lar, lsl */
		derive_from_rm(out, code, 2);
		return true;
	case 0x05: /* syscall, sysenter */
	case 0x34:
		out->insn->flags |= INSN_SYSTEM_CALL;
		out->insn->clobbers = REGISTER_BIT(RAX) | REGISTER_BIT(RCX) | REGISTER_BIT(R11);
		return true;
	case 0x07: /* sysret, sysexit, rsm */
	case 0x35:
	case 0xaa:
		out->insn->control = CONTROL_RETURN;
		return true;
	case 0x06: /* clts, invd, wbinvd, femms, mov to cr or dr, wrmsr */
	case 0x08 ... 0x09:
	case 0x0e:
	case 0x22 ... 0x23:
	case 0x30:
		return true;
	case 0x0b: /* ud2, ud1, ud0 */
	case 0xb9:
	case 0xff:
		out->insn->control = CONTROL_TRAP;
		return true;
	case 0x0d:
	case 0x18 ... 0x1f:
		lower_hint(out, code);
		return true;
	case 0x20 ... 0x21: /* mov from cr or dr */
		clobber(out, x86_register(code->rm));
		return true;
	case 0x31 ... 0x33: /* rdtsc, rdmsr, rdpmc */
		out->insn->clobbers = RDX_RAX;
		return true;
	case 0x37: /* getsec, cpuid */
	case 0xa2:
		out->insn->clobbers = RAX_TO_RDX;
		return true;
	case 0x78: /* vmread; with a prefix, extrq and insertq */
		if (!code->selector)
			destroy_rm(out, code, OP_STORE, 8);
		return true;
	case 0x79: /* vmwrite */
		read_rm(out, code, 8);
		return true;
	case 0xae:
		lower_0fae(out, code);
		return true;
	case 0xc7:
		return lower_0fc7(out, code);
	default:
		return false;
	}
}
