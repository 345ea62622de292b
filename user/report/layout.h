/* The layout view: a struct as it lies in memory, with its heat, and what to change. */
#pragma once

#include "base/error.h"
#include "profile/dump.h"
#include "report/page.h"

/*
 * The sampled type that `--type NAME` means. NAME may omit the keyword and namespaces, or be the
 * type's ID. NULL if it is unknown or ambiguous, with the candidates in the error.
 */
const struct dump_type *layout_find(const struct dump *dump, const char *name, struct error *error);

/* A type with no `layout` shows its sampled members only. */
void layout_view(struct page *page, const struct dump *dump, const struct dump_type *type);
