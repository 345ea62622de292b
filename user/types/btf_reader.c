#include "types/btf_reader.h"

#include <bpf/btf.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "types/btf_containers.h"
#include "types/derived_name.h"
#include "types/kernel_declarations.h"

#define MAX_DEPTH 64
#define PER_CPU_SECTION ".data..percpu"

enum name_space {
	NAMES_OF_TAGS,
	NAMES_OF_TYPEDEFS,
	NAMES_OF_FUNCTIONS,
	NAMES_OF_VARIABLES,
};

struct named {
	u32 id;
	bool ambiguous; /* a namesake has another type */
	bool per_cpu;
};

struct per_cpu_variable {
	u64 offset;
	u32 id;
};

struct btf_reader {
	struct debug_info debug;
	struct type_reader types;
	const struct btf *btf;
	u32 first_own_id; /* below it are the kernel's types, which a module's BTF builds on */
	struct arena arena;
	struct map types_by_id;
	bool indexed;
	struct map names;
	VECTOR(struct per_cpu_variable) per_cpu; /* the kernel proper's */
	bool has_per_cpu_base;
	u64 per_cpu_base;
	struct embeddings embeddings;
};

static struct type void_type = { .kind = TYPE_VOID, .name = "void", .id = 1 };

static struct btf_reader *reader_of(const struct debug_info *debug)
{
	return container_of(debug, struct btf_reader, debug);
}

static struct type *damaged(struct btf_reader *reader, const char *cause)
{
	reader->debug.damage = cause;
	reader->debug.damage_count++;
	return &void_type;
}

/* NULL if it has none. */
static const char *text_at(const struct btf_reader *reader, u32 offset)
{
	const char *text = btf__name_by_offset(reader->btf, offset);

	return text && text[0] ? text : NULL;
}

static u64 name_key(enum name_space space, const char *name, size_t length)
{
	return hash_bytes(space, name, length);
}

static struct named *add_name(struct btf_reader *reader, enum name_space space, u32 id)
{
	const struct btf_type *entry = btf__type_by_id(reader->btf, id);
	const char *name = text_at(reader, entry->name_off) ?: "";
	u64 key = name_key(space, name, strlen(name));
	struct named *named = map_get(&reader->names, key);

	if (!named) {
		named = arena_new(&reader->arena, struct named, 1);
		map_put(&reader->names, key, named);
	}
	/* In a module, a name means the module's own thing before the kernel's. */
	if (!named->id || (named->id < reader->first_own_id && id >= reader->first_own_id))
		*named = (struct named){ .id = id };
	else if (space == NAMES_OF_TAGS ||
		 btf__type_by_id(reader->btf, named->id)->type != entry->type)
		named->ambiguous = true;
	return named;
}

static struct named *look_up(struct btf_reader *reader, enum name_space space, const char *name,
			     size_t length)
{
	return map_get(&reader->names, name_key(space, name, length));
}

static void add_per_cpu_section(struct btf_reader *reader, const struct btf_type *section, bool own)
{
	for (u32 i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *slot = &btf_var_secinfos(section)[i];
		const struct btf_type *entry = btf__type_by_id(reader->btf, slot->type);

		if (!entry || !btf_is_var(entry))
			continue;
		add_name(reader, NAMES_OF_VARIABLES, slot->type)->per_cpu = true;
		if (own)
			vector_push(&reader->per_cpu, { slot->offset, slot->type });
	}
}

static void index_names(struct btf_reader *reader)
{
	if (reader->indexed)
		return;
	reader->indexed = true;
	for (u32 id = 1, count = btf__type_cnt(reader->btf); id < count; id++) {
		const struct btf_type *entry = btf__type_by_id(reader->btf, id);

		if (!entry->name_off)
			continue;
		if (btf_is_composite(entry))
			add_name(reader, NAMES_OF_TAGS, id);
		else if (btf_is_typedef(entry))
			add_name(reader, NAMES_OF_TYPEDEFS, id);
		else if (btf_is_func(entry))
			add_name(reader, NAMES_OF_FUNCTIONS, id);
		else if (btf_is_var(entry))
			add_name(reader, NAMES_OF_VARIABLES, id);
		else if (btf_is_datasec(entry) &&
			 same_text(text_at(reader, entry->name_off), PER_CPU_SECTION))
			add_per_cpu_section(reader, entry,
					    id < reader->first_own_id || reader->first_own_id == 1);
	}
	vector_sort(&reader->per_cpu, compare_leading_u64);
}

static const struct named *find_unique(struct btf_reader *reader, enum name_space space,
				       const char *name, size_t length)
{
	index_names(reader);

	const struct named *named = look_up(reader, space, name, length);

	return named && !named->ambiguous ? named : NULL;
}

static struct type *convert(struct btf_reader *reader, u32 id, unsigned int depth);

static struct type *new_type(struct btf_reader *reader, u32 id, enum type_kind kind, u64 size)
{
	struct type *type = arena_new(&reader->arena, struct type, 1);

	*type = (struct type){ .kind = kind, .size = size, .reader = &reader->types, .key = id };
	return type;
}

static struct type *convert_array(struct btf_reader *reader, u32 id, const struct btf_array *array,
				  unsigned int depth)
{
	struct type *element = type_definition(convert(reader, array->type, depth + 1));
	u64 size;

	if (__builtin_mul_overflow(element->size, array->nelems, &size) || size > MAX_TYPE_SIZE)
		return damaged(reader, "an array has an absurd size");

	struct type *type = new_type(reader, id, TYPE_ARRAY, size);

	type->flexible = !array->nelems;
	type->target = element;
	type->has_parts = true;
	return type;
}

/* Anonymous types with one layout are one entry in BTF, so each typedef makes its own copy. */
static struct type *convert_typedef(struct btf_reader *reader, const struct btf_type *entry,
				    unsigned int depth)
{
	struct type *target = convert(reader, entry->type, depth + 1);
	const struct btf_type *original = btf__type_by_id(reader->btf, target->key);

	if (!target->reader || original->name_off ||
	    (!btf_is_composite(original) && !btf_is_any_enum(original)) ||
	    target != map_get(&reader->types_by_id, target->key))
		return target;

	struct type *type = new_type(reader, target->key, target->kind, target->size);

	type->name = text_at(reader, entry->name_off);
	type->has_name = type->name;
	return type;
}

static struct type *convert_new(struct btf_reader *reader, u32 id, const struct btf_type *entry,
				unsigned int depth)
{
	struct type *type;

	switch (btf_kind(entry)) {
	case BTF_KIND_INT:
		type = new_type(reader, id, TYPE_INTEGER, entry->size);
		type->is_signed = btf_int_encoding(entry) & BTF_INT_SIGNED;
		return type;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return new_type(reader, id, TYPE_INTEGER, entry->size);
	case BTF_KIND_FLOAT:
		return new_type(reader, id, TYPE_FLOAT, entry->size);
	case BTF_KIND_PTR:
		return new_type(reader, id, TYPE_POINTER, POINTER_SIZE);
	case BTF_KIND_STRUCT:
		return new_type(reader, id, TYPE_STRUCT, entry->size);
	case BTF_KIND_UNION:
		return new_type(reader, id, TYPE_UNION, entry->size);
	case BTF_KIND_FWD:
		type = new_type(reader, id, btf_kflag(entry) ? TYPE_UNION : TYPE_STRUCT, 0);
		type->declared_only = true;
		return type;
	case BTF_KIND_FUNC_PROTO:
		return new_type(reader, id, TYPE_FUNCTION, 0);
	case BTF_KIND_ARRAY:
		return convert_array(reader, id, btf_array(entry), depth);
	case BTF_KIND_TYPEDEF:
		return convert_typedef(reader, entry, depth);
	case BTF_KIND_CONST:
	case BTF_KIND_VOLATILE:
	case BTF_KIND_RESTRICT:
	case BTF_KIND_TYPE_TAG:
	case BTF_KIND_FUNC:
	case BTF_KIND_VAR:
		return convert(reader, entry->type, depth + 1);
	default:
		return &void_type;
	}
}

static struct type *convert(struct btf_reader *reader, u32 id, unsigned int depth)
{
	struct type *type = map_get(&reader->types_by_id, id);

	if (type)
		return type;

	const struct btf_type *entry = btf__type_by_id(reader->btf, id);

	if (!entry)
		return damaged(reader, "a type refers to one that does not exist");
	if (depth == MAX_DEPTH)
		return damaged(reader, "a type is defined in terms of itself");
	type = convert_new(reader, id, entry, depth);
	map_put(&reader->types_by_id, id, type);
	return type;
}

/* Without the kind flag, a bitfield's width is in its integer type. */
static void read_position(const struct btf_reader *reader, const struct btf_type *owner, u32 index,
			  struct member *member)
{
	const struct btf_type *integer = btf__type_by_id(reader->btf, member->type->key);
	u64 position = btf_member_bit_offset(owner, index);

	member->bit_size = btf_member_bitfield_size(owner, index);
	if (!btf_kflag(owner) && btf_is_int(integer) &&
	    btf_int_bits(integer) != integer->size * 8) {
		position += btf_int_offset(integer);
		member->bit_size = btf_int_bits(integer);
	}
	member->offset = position / 8;
	member->bit_offset = position % 8;
}

static void read_members(struct btf_reader *reader, struct type *type, const struct btf_type *entry)
{
	type->members = arena_new(&reader->arena, struct member, btf_vlen(entry));
	for (u32 i = 0; i < btf_vlen(entry); i++) {
		const struct btf_member *field = &btf_members(entry)[i];
		struct member member = { .name = text_at(reader, field->name_off),
					 .type = type_definition(convert(reader, field->type, 0)) };
		size_t at = type->member_count;

		read_position(reader, entry, i, &member);
		if (member.type->key == type->key || member.offset > type->size) {
			damaged(reader, "a member does not fit in its type");
			continue;
		}
		for (; at && type->members[at - 1].offset > member.offset; at--)
			type->members[at] = type->members[at - 1];
		type->members[at] = member;
		type->member_count++;
	}
}

static void read_parameters(struct btf_reader *reader, struct type *type,
			    const struct btf_type *entry)
{
	const struct btf_param *parameters = btf_params(entry);

	/* A last one with no type stands for "...". */
	type->members = arena_new(&reader->arena, struct member, btf_vlen(entry));
	for (u32 i = 0; i < btf_vlen(entry) && parameters[i].type; i++)
		type->members[type->member_count++] =
			(struct member){ .name = text_at(reader, parameters[i].name_off),
					 .type = convert(reader, parameters[i].type, 0) };
}

static void read_parts(struct type_reader *types, struct type *type)
{
	struct btf_reader *reader = container_of(types, struct btf_reader, types);
	const struct btf_type *entry = btf__type_by_id(reader->btf, type->key);

	if (btf_is_composite(entry))
		read_members(reader, type, entry);
	if (btf_is_func_proto(entry))
		read_parameters(reader, type, entry);
	if (btf_is_func_proto(entry) || btf_is_ptr(entry))
		type->target = convert(reader, entry->type, 0);
}

/* Only damage makes a chain of pointers and arrays this long, and it may be a loop. */
static bool is_endless(struct type *type)
{
	for (unsigned int depth = 0; depth < MAX_DEPTH; depth++, type = type_target(type))
		if (type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY &&
		    type->kind != TYPE_FUNCTION)
			return false;
	return true;
}

static const char *compose_name(struct btf_reader *reader, struct type *type)
{
	CLEANUP(buffer_free) struct buffer name = {};

	if (type->kind == TYPE_ARRAY)
		print_array_name(type, &name);
	else
		print_pointer_name(type, "*", &name);
	return arena_strdup(&reader->arena, buffer_text(&name));
}

static void read_name(struct type_reader *types, struct type *type)
{
	struct btf_reader *reader = container_of(types, struct btf_reader, types);
	const struct btf_type *entry = btf__type_by_id(reader->btf, type->key);
	const char *name = text_at(reader, entry->name_off);

	if (type_is_aggregate(type) || btf_is_any_enum(entry))
		type->name = arena_printf(&reader->arena, "%s %s",
					  type->kind == TYPE_STRUCT  ? "struct"
					  : type->kind == TYPE_UNION ? "union"
								     : "enum",
					  name ?: ANONYMOUS_TAG);
	else if (is_endless(type))
		damaged(reader, "a type is defined in terms of itself");
	else if (type->kind == TYPE_FUNCTION)
		type->name = "function";
	else if (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY)
		type->name = compose_name(reader, type);
	else
		type->name = name;
}

static struct type *find_definition(struct type_reader *types, struct type *type)
{
	struct btf_reader *reader = container_of(types, struct btf_reader, types);
	const char *name = text_at(reader, btf__type_by_id(reader->btf, type->key)->name_off) ?: "";
	const struct named *named = find_unique(reader, NAMES_OF_TAGS, name, strlen(name));
	struct type *found = named ? convert(reader, named->id, 0) : NULL;

	return found && found->kind == type->kind ? found : NULL;
}

/* A compiler's copy of a function has the function's name, then a dot and a suffix. */
static struct type *find_prototype(struct btf_reader *reader, const char *symbol)
{
	const struct named *named =
		symbol ? find_unique(reader, NAMES_OF_FUNCTIONS, symbol, strcspn(symbol, "."))
		       : NULL;
	struct type *type = named ? convert(reader, named->id, 0) : NULL;

	if (!type && symbol)
		return kernel_prototype(&reader->debug, &reader->arena, symbol);
	return type && type->kind == TYPE_FUNCTION && !strstr(symbol, ".cold") ? type : NULL;
}

static bool describe_function(struct debug_info *debug, const struct symbol_hint *symbol,
			      struct function_info *function)
{
	struct type *prototype = find_prototype(reader_of(debug), symbol->name);

	if (!prototype)
		return false;
	function->entry = symbol->address;
	function->prototype = is_clone_name(symbol->name) ? NULL : prototype;
	return true;
}

static bool describe_callee(struct debug_info *debug, const struct symbol_hint *symbol,
			    struct callee_info *callee)
{
	*callee = (struct callee_info){ find_prototype(reader_of(debug), symbol->name),
					is_clone_name(symbol->name), false };
	return callee->prototype;
}

static bool variable_covers(struct btf_reader *reader, u32 id, u64 start, u64 address,
			    struct variable *variable)
{
	*variable =
		(struct variable){ start, type_definition(convert(reader, id, 0)),
				   text_at(reader, btf__type_by_id(reader->btf, id)->name_off) };
	return address - start < variable->type->size;
}

static bool find_variable(struct debug_info *debug, enum storage storage, u64 address,
			  const struct symbol_hint *symbol, struct variable *variable)
{
	struct btf_reader *reader = reader_of(debug);

	index_names(reader);
	if (storage == STORAGE_PER_CPU && reader->has_per_cpu_base) {
		size_t below = vector_count_up_to(&reader->per_cpu, address - reader->per_cpu_base);
		const struct per_cpu_variable *slot =
			below ? &reader->per_cpu.items[below - 1] : NULL;

		if (slot && variable_covers(reader, slot->id, reader->per_cpu_base + slot->offset,
					    address, variable))
			return true;
	}
	if (storage == STORAGE_THREAD || !symbol || !symbol->name)
		return false;

	const struct named *named =
		find_unique(reader, NAMES_OF_VARIABLES, symbol->name, strlen(symbol->name));

	if (!named && storage == STORAGE_GLOBAL) {
		*variable = (struct variable){ symbol->address,
					       kernel_variable_type(debug, &reader->arena, symbol),
					       symbol->name };
		return variable->type && address - symbol->address < variable->type->size;
	}
	return named && named->per_cpu == (storage == STORAGE_PER_CPU) &&
	       variable_covers(reader, named->id, symbol->address, address, variable);
}

static struct type *find_type(struct debug_info *debug, const char *name)
{
	struct btf_reader *reader = reader_of(debug);
	const struct named *named = find_unique(reader, NAMES_OF_TAGS, name, strlen(name));

	named = named ?: find_unique(reader, NAMES_OF_TYPEDEFS, name, strlen(name));

	struct type *type = named ? type_definition(convert(reader, named->id, 0)) : NULL;

	return type && type_is_aggregate(type) && !type->declared_only ? type : NULL;
}

static bool next_container(struct debug_info *debug, struct type *type, struct container *container)
{
	struct btf_reader *reader = reader_of(debug);
	const struct embedding *last = container->cursor;
	const struct embedding *next =
		last ? last->next : embeddings_of(&reader->embeddings, reader->btf, type->key);

	if (next)
		*container = (struct container){ convert(reader, next->container, 0), next->offset,
						 next, false };
	return next;
}

static struct source_line find_line(struct debug_info *debug, u64 address)
{
	(void)debug;
	(void)address;
	return (struct source_line){};
}

static size_t count_memory(const struct debug_info *debug)
{
	const struct btf_reader *reader = reader_of(debug);

	return sizeof(*reader) + reader->arena.bytes + map_bytes(&reader->types_by_id) +
	       map_bytes(&reader->names) + vector_bytes(&reader->per_cpu) +
	       reader->embeddings.arena.bytes;
}

static void destroy(struct debug_info *debug)
{
	struct btf_reader *reader = reader_of(debug);

	arena_free(&reader->arena);
	map_free(&reader->types_by_id);
	map_free(&reader->names);
	vector_free(&reader->per_cpu);
	embeddings_free(&reader->embeddings);
	free(reader);
}

struct debug_info *btf_reader_create(struct btf *btf)
{
	struct btf_reader *reader = xcalloc(1, sizeof(*reader));
	const struct btf *base = btf__base_btf(btf);

	reader->debug = (struct debug_info){
		.describe_function = describe_function,
		.describe_callee = describe_callee,
		.find_variable = find_variable,
		.find_type = find_type,
		.next_container = next_container,
		.find_line = find_line,
		.memory = count_memory,
		.destroy = destroy,
	};
	reader->types = (struct type_reader){ .read_parts = read_parts,
					      .read_name = read_name,
					      .find_definition = find_definition };
	reader->btf = btf;
	reader->first_own_id = base ? btf__type_cnt(base) : 1;
	return &reader->debug;
}

bool btf_reader_per_cpu_offset(struct debug_info *debug, const char *name, u64 *offset)
{
	struct btf_reader *reader = reader_of(debug);
	const struct named *named = find_unique(reader, NAMES_OF_VARIABLES, name, strlen(name));

	vector_for_each(slot, &reader->per_cpu) {
		if (named && slot->id == named->id) {
			*offset = slot->offset;
			return true;
		}
	}
	return false;
}

void btf_reader_set_per_cpu_base(struct debug_info *debug, u64 base)
{
	reader_of(debug)->per_cpu_base = base;
	reader_of(debug)->has_per_cpu_base = true;
}
