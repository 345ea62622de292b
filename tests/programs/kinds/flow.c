/* From what the code does with a pointer to its type. */
#include "case.h"

struct link {
	struct link *next, *previous;
};

struct item {
	long key;
	int weight, height;
	struct link link;
	long stamp;
};

struct owner {
	short age;
	struct item *favourite;
	struct item *(*choose)(long key);
};

struct point {
	int x, y;
};

struct rectangle {
	struct point low, high;
	long colour[4];
};

struct range {
	struct item *item;
	struct owner *owner;
};

struct session;

void *allocate(size_t size);
struct item *find_item(long key);
void consume_item(struct item *item);
void fill_rectangle(struct rectangle *rectangle);
__attribute__((cold)) void complain(long code);

CASE int container(struct link *link)
{
	struct item *item = container_of(link, struct item, link);

	return item->weight; // => struct item.weight
}

CASE long container_in_a_list_walk(struct link *head)
{
	long sum = 0;

	// => *.next
	for (struct link *link = head->next; link != head; link = link->next) {
		struct item *item = container_of(link, struct item, link);

		sum += item->key; // => struct item.key
	}
	return sum;
}

CASE long before_the_start_of_an_unknown_container(struct link *link)
{
	return *(int *)((char *)link - 12); // => untyped *
}

CASE long casts_differ_by_branch(void *object, int kind)
{
	if (kind) {
		struct item *item = object;

		return item->weight; // => struct item.weight
	}

	struct owner *owner = object;

	return (long)owner->favourite; // => struct owner.favourite
}

CASE long biased_loop_pointer(struct item *items, long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++) {
		sum += items[i].stamp; // => struct item.stamp
		USE(sum);
		sum ^= items[i].height; // => struct item.height
	}
	return sum;
}

CASE void jump_table(struct owner *owner, unsigned int kind, int value)
{
	// => struct owner.favourite
	// ~> * via *
	// ~> untyped *
	switch (kind) {
	case 0:
		owner->favourite->key = value; // => write struct item.key
		break;
	case 1:
		owner->favourite->weight = value; // => write struct item.weight
		break;
	case 2:
		owner->favourite->height = value; // => write struct item.height
		break;
	case 3:
		owner->favourite->stamp = value; // => write struct item.stamp
		break;
	case 4:
		owner->favourite->link.next = NULL; // => write struct item.link.next
		break;
	case 5:
		owner->favourite->link.previous = NULL; // => write struct item.link.previous
		break;
	case 6:
		owner->age = value; // => write struct owner.age
		break;
	}
}

CASE int cold_part(struct owner *owner, long code)
{
	if (code) {
		complain(code);
		// => struct owner.favourite
		owner->favourite->stamp = code; // => write struct item.stamp
		complain(0);
	}
	return owner->age; // => struct owner.age
}

CASE int struct_on_the_stack(void)
{
	struct rectangle box;

	fill_rectangle(&box);
	return box.high.y; // => read struct rectangle.high.y
}

/* The caller says where: in x8 on arm64, and before the first argument on x86-64. */
CASE struct rectangle struct_returned_in_memory(struct owner *owner)
{
	// ~> struct rectangle.*
	// => write struct rectangle.low.x
	return (struct rectangle){ .low.x = owner->age }; // => struct owner.age
}

CASE long struct_split_across_registers(struct range range)
{
	// ~> struct range.*
	// => struct item.height
	return range.item->height + range.owner->age; // => struct owner.age
}

CASE int parameter_known_only_by_its_entry_value(struct owner *owner)
{
	struct item *volatile *place = &owner->favourite;

	complain(1);
	return (*place)->height; // => struct owner.favourite
				 // => struct item.height
}

CASE int result_of_a_call(long key)
{
	return find_item(key)->height; // => struct item.height
}

CASE int result_of_a_typed_function_pointer(struct owner *owner)
{
	// => struct owner.choose
	return owner->choose(1)->height; // => struct item.height
}

CASE int result_of_a_function_pointer_parameter(struct item *(*choose)(long))
{
	return choose(1)->weight; // => struct item.weight
}

CASE void typed_by_the_call_that_it_is_passed_to(void *memory)
{
	((struct item *)memory)->stamp = 1; // => write struct item.stamp
	consume_item(memory);
}

CASE struct item *typed_by_being_returned(void)
{
	void *memory = allocate(sizeof(struct item));

	((struct item *)memory)->height = 1; // => write struct item.height
	return memory;
}

CASE int declared_here_and_defined_elsewhere(struct session *session)
{
	return *(int *)((char *)session + 12); // => struct session.retries
}

CASE int either_of_two(struct item *one, struct item *other, long which)
{
	return (which ? one : other)->height; // => struct item.height
}

CASE long survives_calls_in_a_spill_slot(struct owner *owner)
{
	struct item *volatile kept = owner->favourite; // => struct owner.favourite

	complain(0);
	return kept->stamp; // => struct item.stamp
}

CASE void outermost_type_wins(struct item *item)
{
	struct link *link = &item->link;

	link->previous = NULL; // => write struct item.link.previous
}

CASE long void_pointer(void *memory)
{
	return ((long *)memory)[3]; // => untyped void_pointer
}

CASE long integer_as_a_pointer(long address)
{
	return *(long *)(address + 8); // => untyped *
}

CASE long load_from_an_untyped_base(void *memory)
{
	return ((long **)memory)[1][2]; // => untyped *
}

CASE long call_destroys_scratch_registers(struct item *item)
{
	return ((long *)allocate((size_t)item))[1]; // => untyped *
}

CASE long unrelated_types_meet(struct item *item, struct owner *owner, long which)
{
	return ((long *)(which ? (void *)item : (void *)owner))[1]; // => untyped *
}

CASE int only_stack_traffic(int seed)
{
	volatile int local = seed;

	complain(local);
	return local;
}
