#include "flow/results.h"

#include "flow/candidates.h"

#define SEARCH_BUDGET 64

struct search {
	const struct values *values;
	const struct linear *wanted;
	int budget;
	bool found;
};

index_list find_results(const struct values *values)
{
	const struct graph *graph = values->graph;
	CLEANUP(state_free) struct state state;
	index_list results = {};

	state_create(&state, values);
	for (u32 i = 0; i < graph->instructions.count; i++) {
		const struct instruction *at = &graph->instructions.items[i];

		if (i == graph->blocks.items[at->block].first)
			state_enter(&state, at->block);
		if (at->insn.control == CONTROL_RETURN) {
			vector_push(&results, state.held[graph->program->arch->calls.results[0]]);
		} else if (at->insn.control != CONTROL_CALL && graph_is_call(graph, i)) {
			vector_free(&results);
			break;
		}
		state_advance(&state);
	}
	return results;
}

/* The address in the frame that a root was loaded from, or NULL. */
static const struct linear *home_of(const struct values *values, u32 root)
{
	const struct value *value = &values->all.items[root];
	const struct linear *address = value->kind == VALUE_LOAD
					       ? values_form(values, values->ops[value->op].address)
					       : NULL;

	return address && address->count == 1 && address->terms->root == FRAME_VALUE ? address
										     : NULL;
}

/* A variable whose address has been taken is loaded anew for each use. */
static bool is_same_variable(const struct values *values, const struct linear *a,
			     const struct linear *b)
{
	if (a->constant != b->constant || a->count != 1 || b->count != 1 ||
	    a->terms->scale != b->terms->scale)
		return false;

	const struct linear *first = home_of(values, a->terms->root);
	const struct linear *second = home_of(values, b->terms->root);

	return a->terms->root == b->terms->root ||
	       (first && second && first->constant == second->constant);
}

static bool is_wanted_or_number(struct search *search, u32 index)
{
	const struct values *values = search->values;
	const struct linear *form = values_form(values, index);

	if (is_plain_number(values->graph->program, form))
		return true;
	if (is_same_variable(values, form, search->wanted))
		return search->found = true;

	const struct value *value = values_get(values, index);

	if (!value_is_choice(value))
		return false;
	for (u32 i = 0; i < choice_count(values, value); i++)
		if (--search->budget < 0 ||
		    !is_wanted_or_number(search, choice_input(values, value, i)))
			return false;
	return true;
}

bool is_only_result(const struct values *values, const index_list *results,
		    const struct linear *form)
{
	struct search search = { values, form, SEARCH_BUDGET, false };

	vector_for_each(result, results)
		if (--search.budget < 0 || !is_wanted_or_number(&search, *result))
			return false;
	return search.found;
}
