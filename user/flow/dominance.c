#include "flow/dominance.h"

/*
 * One direction of the graph. Each search from a root claims a tree, and edges between trees are
 * ignored: code that cannot be reached, or never returns, then weakens nothing about the rest.
 */
struct direction {
	const struct graph *graph;
	bool backwards; /* then block 0 stands for the exit */
	index_list exits;
	u32 *order, *rank, *root, *parent;
	u32 ordered;
};

static bool is_exit(const struct graph *graph, u32 block)
{
	const struct block *at = &graph->blocks.items[block];

	if (at->first == at->end)
		return false;

	const struct instruction *last = &graph->instructions.items[at->end - 1];

	if (last->insn.control == CONTROL_CALL ||
	    (last->callee && last->callee->info.never_returns))
		return false;
	return last->insn.control == CONTROL_RETURN || graph_is_call(graph, at->end - 1);
}

/* One neighbour along or against the direction, or NO_INDEX after the last. */
static u32 neighbour(const struct direction *direction, u32 block, u32 which, bool along)
{
	const struct graph *graph = direction->graph;
	const struct block *at = &graph->blocks.items[block];
	bool successors = along != direction->backwards;

	if (direction->backwards && !block)
		return along && which < direction->exits.count ? direction->exits.items[which]
							       : NO_INDEX;
	if (!successors)
		return which < at->predecessors.count ? block_predecessor(graph, block, which)->from
						      : NO_INDEX;
	if (which < at->successors.count)
		return block_successor(graph, block, which)->to;
	return direction->backwards && which == at->successors.count && is_exit(graph, block)
		       ? 0
		       : NO_INDEX;
}

/* Appends what the root reaches, and no earlier root did, in reverse postorder. */
static void claim_tree(struct direction *direction, u32 root, struct span *stack)
{
	u32 first = direction->ordered, height = 0;

	if (direction->root[root] != NO_INDEX)
		return;
	direction->root[root] = direction->parent[root] = root;
	stack[height++] = (struct span){ root, 0 };
	while (height) {
		struct span *top = &stack[height - 1];
		u32 next = neighbour(direction, top->start, top->end++, true);

		if (next == NO_INDEX) {
			direction->order[direction->ordered++] = stack[--height].start;
		} else if (direction->root[next] == NO_INDEX) {
			direction->root[next] = root;
			stack[height++] = (struct span){ next, 0 };
		}
	}
	for (u32 low = first, high = direction->ordered - 1; low < high; low++, high--) {
		u32 block = direction->order[low];

		direction->order[low] = direction->order[high];
		direction->order[high] = block;
	}
	for (u32 i = first; i < direction->ordered; i++)
		direction->rank[direction->order[i]] = i;
}

static void claim_trees(struct direction *direction, const u32 *forward_order)
{
	u32 count = direction->graph->blocks.count;
	AUTO_FREE struct span *stack = xcalloc(count, sizeof(*stack));

	claim_tree(direction, 0, stack);
	for (u32 i = 0; i < count; i++)
		if (neighbour(direction, i, 0, false) == NO_INDEX)
			claim_tree(direction, i, stack);
	/* What is left lies in loops with no way in, or with no way out. */
	for (u32 i = 0; i < count; i++)
		claim_tree(direction, forward_order ? forward_order[count - 1 - i] : i, stack);
}

static u32 common_ancestor(const struct direction *direction, u32 a, u32 b)
{
	while (a != b) {
		if (direction->rank[a] > direction->rank[b])
			a = direction->parent[a];
		else
			b = direction->parent[b];
	}
	return a;
}

/* Cooper, Harvey and Kennedy's iteration. */
static bool refine_parents(struct direction *direction)
{
	bool changed = false;

	for (u32 i = 0; i < direction->ordered; i++) {
		u32 block = direction->order[i], parent = NO_INDEX, from;

		if (direction->root[block] == block)
			continue;
		for (u32 j = 0; (from = neighbour(direction, block, j, false)) != NO_INDEX; j++)
			if (direction->root[from] == direction->root[block] &&
			    direction->parent[from] != NO_INDEX)
				parent = parent == NO_INDEX
						 ? from
						 : common_ancestor(direction, parent, from);
		changed |= direction->parent[block] != parent;
		direction->parent[block] = parent;
	}
	return changed;
}

static struct span *number_trees(const struct direction *direction)
{
	u32 count = direction->ordered, next_tree = 0;
	struct span *spans = xcalloc(count, sizeof(*spans));
	AUTO_FREE u32 *sizes = xcalloc(count, sizeof(*sizes));

	for (u32 i = count; i--;) {
		u32 block = direction->order[i];

		sizes[block]++;
		if (direction->parent[block] != block)
			sizes[direction->parent[block]] += sizes[block];
	}
	/* A span's end advances as its children take their numbers. */
	for (u32 i = 0; i < count; i++) {
		u32 block = direction->order[i], parent = direction->parent[block];
		u32 *next = parent == block ? &next_tree : &spans[parent].end;

		spans[block] = (struct span){ *next, *next + 1 };
		*next += sizes[block];
	}
	return spans;
}

static struct span *dominate(const struct graph *graph, u32 *order, const u32 *forward_order)
{
	size_t count = graph->blocks.count;
	AUTO_FREE u32 *work = xcalloc(count * 3, sizeof(*work));
	struct direction direction = { graph,	     forward_order,    {}, order, work,
				       work + count, work + 2 * count, 0 };

	memset(work, 0xff, count * 3 * sizeof(*work));
	for (u32 i = 0; i < count && direction.backwards; i++)
		if (is_exit(graph, i))
			vector_push(&direction.exits, i);
	claim_trees(&direction, forward_order);
	while (refine_parents(&direction))
		;
	vector_free(&direction.exits);
	return number_trees(&direction);
}

static u32 outermost_loop(const struct dominance *dominance, u32 block)
{
	while (dominance->loops[block] != NO_INDEX)
		block = dominance->loops[block];
	return block;
}

static void push_dominated_predecessors(const struct dominance *dominance,
					const struct graph *graph, u32 block, u32 header,
					index_list *pending)
{
	for (u32 i = 0; i < graph->blocks.items[block].predecessors.count; i++) {
		u32 from = block_predecessor(graph, block, i)->from;

		if (span_contains(dominance->before[header], dominance->before[from].start))
			vector_push(pending, from);
	}
}

/* Inner loops first, each by walking back from the edges that close it. */
static void find_loops(struct dominance *dominance, const struct graph *graph)
{
	index_list pending = {};

	memset(dominance->loops, 0xff, graph->blocks.count * sizeof(u32));
	for (size_t i = graph->blocks.count; i--;) {
		u32 header = dominance->order[i];

		push_dominated_predecessors(dominance, graph, header, header, &pending);
		dominance->heads_loop[header] = pending.count;
		while (pending.count) {
			u32 block = outermost_loop(dominance, vector_pop(&pending));

			if (block == header)
				continue;
			dominance->loops[block] = header;
			push_dominated_predecessors(dominance, graph, block, header, &pending);
		}
	}
	vector_free(&pending);
}

bool shares_loops(const struct dominance *dominance, u32 block, u32 other)
{
	u32 header = dominance->heads_loop[block] ? block : dominance->loops[block];

	while (other != header && other != NO_INDEX)
		other = dominance->loops[other];
	return other == header;
}

void dominance_build(struct dominance *dominance, const struct graph *graph)
{
	AUTO_FREE u32 *backward_order = xcalloc(graph->blocks.count, sizeof(u32));

	dominance->order = xcalloc(graph->blocks.count, sizeof(u32));
	dominance->before = dominate(graph, dominance->order, NULL);
	dominance->after = dominate(graph, backward_order, dominance->order);
	dominance->loops = xcalloc(graph->blocks.count, sizeof(u32));
	dominance->heads_loop = xcalloc(graph->blocks.count, sizeof(bool));
	find_loops(dominance, graph);
}

void dominance_free(struct dominance *dominance)
{
	free(dominance->order);
	free(dominance->before);
	free(dominance->after);
	free(dominance->loops);
	free(dominance->heads_loop);
}
