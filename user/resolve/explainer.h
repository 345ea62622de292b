/* Listings of the functions in one file, with no samples and no privileges. */
#pragma once

#include "base/vector.h"
#include "resolve/listing.h"

struct explainer;

/* The options must outlive it. */
struct explainer *explainer_create(const char *path, const struct image_options *options,
				   size_t max_memory, struct error *error);
void explainer_destroy(struct explainer *explainer);
DEFINE_CLEANUP(explainer)

typedef VECTOR(u64) address_list;

/*
 * Appends the addresses of the functions with this name, as it is linked or as the source has it;
 * of all functions, for NULL. Fails if there are none.
 */
int explainer_find(struct explainer *explainer, const char *name, address_list *found,
		   struct error *error);

/*
 * The function that covers an address. Returns 0 with no listing if that was listed before, as the
 * other part of a function that has two. Fails if there is none, or the file cannot be read.
 */
int explainer_list(struct explainer *explainer, u64 address, const struct listing_options *options,
		   struct listing **listing, struct error *error);

/* What is wrong with the file's debug info, as far as it has been read; false if nothing is. */
bool explainer_problem(const struct explainer *explainer, struct error *problem);
