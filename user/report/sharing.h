/* The sharing view: contended cache lines, who touches them, and whether padding would help. */
#pragma once

#include "profile/dump.h"
#include "report/page.h"

/* Shows the `top` hottest verdicts, or all of them if that is 0. */
void sharing_view(struct page *page, const struct dump *dump, size_t top);
