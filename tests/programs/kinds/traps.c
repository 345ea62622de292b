/* Code in which a plausible rule would name the wrong member. */
#include "case.h"

struct node {
	int kind;
	struct node *child;
};

struct leaf {
	struct node node;
	long value;
};

struct pair {
	long first, second;
};

struct range {
	long low, high;
};

struct cursor {
	long count;
	void *position;
};

struct rows {
	int above[8], below[8];
};

typedef long long vector __attribute__((vector_size(16)));

struct node *next_node(void);
void take_leaf(struct leaf *leaf);
void advance(struct cursor *cursor);
void take_vector(vector value, struct pair *pair, void *second, void *third);

struct {
	struct pair pairs[64];
	struct range ranges[64];
} tables;

CASE void use_after_a_loop(struct node *node)
{
	while (node->kind)	    // => struct node.kind
		node = node->child; // => struct node.child
	take_leaf((struct leaf *)node);
}

CASE void use_in_some_turns(void)
{
	for (;;) {
		struct node *node = next_node();

		if (!node->kind) // => struct node.kind
			take_leaf((struct leaf *)node);
	}
}

CASE long pointer_that_a_callee_moves(struct pair *pair)
{
	struct cursor cursor = { 0, &pair->second }; // => struct cursor.*

	advance(&cursor);
	return *(long *)cursor.position; // => untyped void_pointer
}

CASE long argument_after_a_vector(vector value, struct pair *pair, void *second, void *third)
{
	long word = ((long *)third)[1]; // => untyped void_pointer

	take_vector(value, pair, second, third);
	return word;
}

CASE int index_just_before_an_array(struct rows *rows, long i)
{
	return rows->below[i - 1]; // => struct rows.below[]*
}

CASE long index_between_two_tables(long i)
{
	return tables.ranges[i - 1].high; // => *.ranges[].high*
}

CASE long aligned_upwards(struct pair *pair)
{
	return *(long *)(((uintptr_t)pair + 7) & ~7ul); // => struct pair.first
}

static __attribute__((noinline)) long lose_a_parameter(int unused, struct pair *pair, void *raw)
{
	(void)unused;
	USE(pair);
	return ((long *)raw)[1];
}

CASE long call_that_lost_a_parameter(struct pair *pair, void *raw)
{
	long word = *(volatile long *)raw; // => untyped void_pointer

	return word + lose_a_parameter(1, pair, raw);
}
