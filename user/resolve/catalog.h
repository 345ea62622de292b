/* The fields, sites and names that attributions point to. They outlive their images. */
#pragma once

#include "resolve/attribution.h"
#include "types/member_search.h"
#include "types/type_table.h"

/* All zeroes is an empty catalog. */
struct catalog {
	struct type_table types;
	struct map texts, fields, sites;
	struct arena arena;
	struct buffer scratch;
};

/* NULL gives NULL. */
const char *catalog_text(struct catalog *catalog, const char *text);

/* `via` is kept only for a scalar outside any struct. */
const struct field *catalog_field(struct catalog *catalog, const struct member_match *match,
				  const char *via);
const struct field *catalog_scalar(struct catalog *catalog, struct type *type, const char *via);

/* Copies the site's strings. */
const struct site *catalog_site(struct catalog *catalog, const struct site *site);

size_t catalog_memory(const struct catalog *catalog);
void catalog_free(struct catalog *catalog);
