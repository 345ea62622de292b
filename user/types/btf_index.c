#include "types/btf_index.h"

#include <bpf/btf.h>

#include "base/hash.h"

#define PER_CPU_SECTION ".data..percpu"

const char *btf_text(const struct btf *btf, u32 offset)
{
	const char *text = btf__name_by_offset(btf, offset);

	return text && text[0] ? text : NULL;
}

static u64 name_key(enum name_space space, const char *name, size_t length)
{
	return hash_bytes(space, name, length);
}

static struct btf_named *add_name(struct btf_index *index, enum name_space space, u32 id)
{
	const struct btf_type *entry = btf__type_by_id(index->btf, id);
	const char *name = btf_text(index->btf, entry->name_off) ?: "";
	u64 key = name_key(space, name, strlen(name));
	struct btf_named *named = map_get(&index->names, key);

	if (!named) {
		named = arena_new(&index->arena, struct btf_named, 1);
		map_put(&index->names, key, named);
	}
	/* In a module, a name means the module's own thing before the kernel's. */
	if (!named->id || (named->id < index->first_own_id && id >= index->first_own_id))
		*named = (struct btf_named){ .id = id };
	else if (space == NAMES_OF_TAGS ||
		 btf__type_by_id(index->btf, named->id)->type != entry->type)
		named->ambiguous = true;
	return named;
}

static void add_per_cpu_section(struct btf_index *index, const struct btf_type *section,
				bool proper)
{
	for (u32 i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *slot = &btf_var_secinfos(section)[i];
		const struct btf_type *entry = btf__type_by_id(index->btf, slot->type);

		if (!entry || !btf_is_var(entry))
			continue;
		add_name(index, NAMES_OF_VARIABLES, slot->type)->per_cpu = true;
		if (proper)
			vector_push(&index->per_cpu, { slot->offset, slot->type });
	}
}

static void build(struct btf_index *index)
{
	if (index->built)
		return;

	const struct btf *base = btf__base_btf(index->btf);

	index->built = true;
	index->first_own_id = base ? btf__type_cnt(base) : 1;
	for (u32 id = 1, count = btf__type_cnt(index->btf); id < count; id++) {
		const struct btf_type *entry = btf__type_by_id(index->btf, id);

		if (!entry->name_off)
			continue;
		if (btf_is_composite(entry))
			add_name(index, NAMES_OF_TAGS, id);
		else if (btf_is_typedef(entry))
			add_name(index, NAMES_OF_TYPEDEFS, id);
		else if (btf_is_func(entry))
			add_name(index, NAMES_OF_FUNCTIONS, id);
		else if (btf_is_var(entry))
			add_name(index, NAMES_OF_VARIABLES, id);
		else if (btf_is_datasec(entry) &&
			 same_text(btf_text(index->btf, entry->name_off), PER_CPU_SECTION))
			add_per_cpu_section(index, entry, !base || id < index->first_own_id);
	}
	vector_sort(&index->per_cpu, compare_leading_u64);
}

const struct btf_named *btf_index_find(struct btf_index *index, enum name_space space,
				       const char *name, size_t length)
{
	build(index);

	const struct btf_named *named = map_get(&index->names, name_key(space, name, length));

	return named && !named->ambiguous ? named : NULL;
}

const struct per_cpu_variable *btf_index_per_cpu_at(struct btf_index *index, u64 offset)
{
	build(index);

	size_t below = vector_count_up_to(&index->per_cpu, offset);

	return below ? &index->per_cpu.items[below - 1] : NULL;
}

size_t btf_index_memory(const struct btf_index *index)
{
	return index->arena.bytes + map_bytes(&index->names) + vector_bytes(&index->per_cpu);
}

void btf_index_free(struct btf_index *index)
{
	arena_free(&index->arena);
	map_free(&index->names);
	vector_free(&index->per_cpu);
}
