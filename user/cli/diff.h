/* dtlive diff: what changed between two profiles. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "profile/dump.h"

struct diff_request {
	const struct dump *old, *new; /* each is one whole file: merged, or replayed */
	const char *old_name, *new_name;
	bool json;
	size_t top; /* rows of text; 0 for all */
};

/* Appends the comparison. Fails if the events are unlike. */
int diff_write(struct buffer *out, const struct diff_request *request, struct error *error);
