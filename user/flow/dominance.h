/* The order in which to visit a graph's blocks, and which of them always run before or after. */
#pragma once

#include "flow/graph.h"

/* [start, end) */
struct span {
	u32 start, end;
};

/*
 * Blocks are numbered along a tree, so that those which a block dominates have the numbers in its
 * span; its own is the span's start.
 */
struct dominance {
	u32 *order; /* every block, each after its predecessors except along loops; entry's first */
	struct span *before; /* for each block: those that it always runs before */
	struct span *after;  /* those that it always runs after, exceptions and aborts aside */
	u32 *loops; /* the header of the innermost loop around it, other than its own; or NO_INDEX
		     */
	bool *heads_loop;
};

void dominance_build(struct dominance *dominance, const struct graph *graph);
void dominance_free(struct dominance *dominance);

static inline bool span_contains(struct span span, u32 number)
{
	return number >= span.start && number < span.end;
}

/* Whether the second block is in every loop that the first is in. */
bool shares_loops(const struct dominance *dominance, u32 block, u32 other);
