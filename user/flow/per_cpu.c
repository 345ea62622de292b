#include "flow/per_cpu.h"

#include "types/btf_reader.h"

/* The operand of the first 8-byte load in a small function that a test accepts. */
static bool first_load(struct program *program, const char *function,
		       bool (*accepts)(const struct operand *operand), u64 *address)
{
	const struct symbol *symbol = image_symbol(program->image, function);
	const u8 *code = symbol ? image_read(program->image, symbol->address, symbol->size) : NULL;
	struct op ops[INSN_MAX_OPS];
	struct insn insn;

	for (u64 at = 0; code && at < symbol->size; at += insn.length) {
		program->arch->decode(code + at, symbol->size - at, symbol->address + at, true,
				      &insn, ops);
		for (u8 i = 0; i < insn.op_count; i++) {
			if (ops[i].kind == OP_LOAD && ops[i].size == 8 &&
			    accepts(&ops[i].operand)) {
				*address = ops[i].operand.constant;
				return true;
			}
		}
	}
	return false;
}

static bool is_per_cpu_variable(const struct operand *operand)
{
	return operand->segment == REGISTER_PER_CPU && operand->base == REGISTER_NONE &&
	       operand->index == REGISTER_NONE;
}

static bool is_table_entry(const struct operand *operand)
{
	return operand->segment == REGISTER_NONE && operand->base == REGISTER_NONE &&
	       operand->index != REGISTER_NONE && operand->scale == 8;
}

static u64 symbol_address(struct program *program, const char *name)
{
	const struct symbol *symbol = image_symbol(program->image, name);

	return symbol ? symbol->address : 0;
}

/* With no symbol for it, the base follows from where getpid() finds the current task. */
static bool find_btf_base(struct program *program, u64 *base)
{
	const struct symbol *start = image_symbol(program->image, "__per_cpu_start");
	u64 current, offset;

	if (start) {
		*base = start->address;
		return true;
	}
	if (!btf_reader_per_cpu_offset(program->debug, "current_task", &offset) &&
	    !btf_reader_per_cpu_offset(program->debug, "pcpu_hot", &offset))
		return false;
	if (!first_load(program, "__do_sys_getpid", is_per_cpu_variable, &current) &&
	    !first_load(program, "__x64_sys_getpid", is_per_cpu_variable, &current))
		return false;
	*base = current - offset;
	return true;
}

void per_cpu_discover(struct program *program, bool from_btf)
{
	struct per_cpu_layout *layout = &program->per_cpu;
	u64 base, offset;

	layout->offset_table = symbol_address(program, "__per_cpu_offset");
	layout->own_offset = symbol_address(program, "this_cpu_off");
	layout->start = symbol_address(program, "__per_cpu_start");
	/* BTF tells per-CPU variables from others by itself. */
	layout->end = symbol_address(program, "__per_cpu_end") ?: from_btf ? UINT64_MAX : 0;
	if (!layout->offset_table)
		first_load(program, "idle_cpu", is_table_entry, &layout->offset_table);
	if (!from_btf || !find_btf_base(program, &base))
		return;
	btf_reader_set_per_cpu_base(program->debug, base);
	if (btf_reader_per_cpu_offset(program->debug, "this_cpu_off", &offset))
		layout->own_offset = base + offset;
}
