#include "resolve/library.h"

#include "base/hash.h"

#define REVIEW_PERIOD (NANOSECONDS_PER_SECOND / 10)

/* Objects that do not fit together would otherwise evict each other on every sample. */
#define READMISSION_DELAY (5 * NANOSECONDS_PER_SECOND)

#define MAX_HISTORIES 65536

/* What must be remembered of an object while it is not open. */
struct history {
	struct error *problem;
	u64 barred_until;
	bool distrusted, over_budget;
};

/* What a module's `analysis` points to. */
struct holding {
	struct library *library;
	struct object *object;
};

static u64 history_key(const char *name)
{
	return hash_text(0, name);
}

static struct history *history_of(struct library *library, const char *name)
{
	static __thread struct history forgotten;
	struct history *history = map_get(&library->histories, history_key(name));

	if (history)
		return history;
	if (library->histories.count == MAX_HISTORIES) {
		free(forgotten.problem);
		forgotten = (struct history){};
		return &forgotten;
	}
	history = xcalloc(1, sizeof(*history));
	map_put(&library->histories, history_key(name), history);
	return history;
}

static struct error *problem_of(struct library *library, const char *name)
{
	struct history *history = history_of(library, name);

	return history->problem ?: (history->problem = xcalloc(1, sizeof(struct error)));
}

static void note_problem(struct library *library, const struct object *object)
{
	struct error problem;

	if (object_problem(object, &problem))
		*problem_of(library, object->name) = problem;
}

/* Takes the object away from its module, and returns it. */
static struct object *detach(struct module *module)
{
	AUTO_FREE struct holding *holding = TAKE(module->analysis);

	if (!holding)
		return NULL;

	struct library *library = holding->library;

	for (size_t i = 0; i < library->open.count; i++)
		if (library->open.items[i] == module)
			library->open.items[i] = vector_pop(&library->open);
	if (library->active == module)
		library->active = NULL;
	memset(library->answers, 0, sizeof(library->answers));
	return holding->object;
}

static void release(struct module *module)
{
	const struct holding *holding = module->analysis;

	if (holding && holding->object->debug_state == DEBUG_READY)
		note_problem(holding->library, holding->object);
	object_destroy(detach(module));
}

struct library *library_create(struct source *source, const struct arch *arch,
			       const struct image_options *options, size_t max_memory)
{
	struct library *library = xcalloc(1, sizeof(*library));

	library->machine = machine_create(source, arch, options, release);
	library->max_memory = max_memory;
	return library;
}

void library_destroy(struct library *library)
{
	if (!library)
		return;
	machine_destroy(library->machine);
	map_for_each(entry, &library->histories) {
		struct history *history = entry->value;

		free(history->problem);
		free(history);
	}
	map_free(&library->histories);
	vector_free(&library->open);
	catalog_free(&library->catalog);
	free(library);
}

static struct object *open_object(struct library *library, struct module *module,
				  enum reason *reason)
{
	const struct history *history = map_get(&library->histories, history_key(module->name));

	/* The catalog is never evicted, so it must leave room for what is. */
	if ((history && library->now < history->barred_until) ||
	    catalog_memory(&library->catalog) > library->max_memory / 2) {
		*reason = REASON_OVER_BUDGET;
		return NULL;
	}
	library->loading = catalog_text(&library->catalog, module->name);

	struct object *object =
		object_create(module->image, &library->catalog, !history || !history->distrusted);
	struct holding *holding = xcalloc(1, sizeof(*holding));

	*holding = (struct holding){ library, object };
	module->analysis = holding;
	vector_push(&library->open, module);
	note_problem(library, object);
	library->loading = NULL;
	library->grew = true;
	return object;
}

struct object *library_object(struct library *library, const struct place *place,
			      enum reason *reason)
{
	struct module *module = place->module;

	if (place->kind != PLACE_IMAGE) {
		*reason = place->kind == PLACE_JIT ? REASON_JIT : REASON_NO_TEXT;
		if (module && module->problem)
			*problem_of(library, module->name) = *module->problem;
		return NULL;
	}
	library->active = module;
	if (module->analysis)
		return ((struct holding *)module->analysis)->object;
	return open_object(library, module, reason);
}

struct spot *library_spot(struct library *library, struct object *object, u64 address)
{
	struct spot *spot = object_known_spot(object, address);

	if (spot)
		return spot;
	library->loading = object->name;
	spot = object_spot(object, address);
	library->loading = NULL;
	library->grew = true;
	return spot;
}

const struct answer *library_answer(struct library *library, const void *asker,
				    const struct member_query *query, const char *via,
				    enum evidence evidence)
{
	struct position at = query->at;

	/* All elements of an array share one answer. */
	while (at.type->kind == TYPE_ARRAY && type_target(at.type)->size && at.offset >= 0) {
		at.type = type_target(at.type);
		at.offset %= (s64)at.type->size;
	}

	u64 key = hash_number((uintptr_t)asker + (uintptr_t)at.type, at.offset);
	struct remembered_answer *slot = &library->answers[key % REMEMBERED_ANSWERS];

	if (at.strides[0] || slot->asker != asker || slot->type != at.type ||
	    slot->offset != at.offset || slot->via != via)
		*slot = (struct remembered_answer){
			at.strides[0] ? NULL : asker, at.type, at.offset, via,
			answer_query(&library->catalog, query, via, evidence)
		};
	slot->answer.evidence = slot->answer.field ? evidence : EVIDENCE_NONE;
	return &slot->answer;
}

static size_t memory_in_use(const struct library *library)
{
	size_t total = machine_memory(library->machine) + catalog_memory(&library->catalog);

	vector_for_each(module, &library->open)
		total += object_memory(((struct holding *)(*module)->analysis)->object);
	return total;
}

static void evict(struct library *library, struct module *module)
{
	struct history *history = history_of(library, module->name);

	/* Once is housekeeping. Twice means that it is in use, and does not fit. */
	if (history->over_budget) {
		struct error *problem = problem_of(library, module->name);

		history->barred_until = library->now + READMISSION_DELAY;
		fail(problem, "%s does not fit in --max-memory beside what else is hot",
		     module->name);
		suggest(problem, "pass a larger --max-memory");
	}
	history->over_budget = true;
	machine_evict(module);
}

static void take_up_downloads(struct library *library)
{
	for (size_t i = library->open.count; i--;) {
		struct module *module = library->open.items[i];
		const struct object *object = ((struct holding *)module->analysis)->object;

		if (object->debug_state != DEBUG_PENDING)
			continue;
		library->active = module;
		if (image_debug(module->image)->state != DEBUG_PENDING) {
			free(TAKE(history_of(library, module->name)->problem));
			release(module);
		}
	}
}

void library_review(struct library *library)
{
	if (library->now >= library->next_review) {
		library->next_review = library->now + REVIEW_PERIOD;
		machine_settle(library->machine);
		take_up_downloads(library);
	} else if (!library->grew) {
		return;
	}
	library->grew = false;
	while (memory_in_use(library) > library->max_memory) {
		struct module *coldest = machine_coldest(library->machine);

		if (!coldest)
			break;
		evict(library, coldest);
	}
}

void library_recover(struct library *library)
{
	struct module *module = library->active;

	library->loading = NULL;
	if (!module)
		return;

	struct history *history = history_of(library, module->name);

	/* The object may be in any state, so it is left where it is. */
	detach(module);
	if (history->distrusted)
		machine_abandon(module);
	history->distrusted = true;
	library->active = NULL;
}

const struct error *library_problem(struct library *library, const char *name)
{
	vector_for_each(module, &library->open) {
		const struct object *object = ((struct holding *)(*module)->analysis)->object;

		if (same_text(object->name, name))
			note_problem(library, object);
	}

	const struct history *history = map_get(&library->histories, history_key(name));

	return history ? history->problem : NULL;
}
