/* Dumps, in the format and view that the options ask for, to the output that they name. */
#pragma once

#include "cli/options.h"
#include "profile/dump.h"

/* For a command with one result. Both tell the user of errors, and return the exit status. */
int present_dump(const struct options *options, const struct dump *dump);
int present_document(const struct options *options, const struct buffer *document);

/* The width and character set of wherever the output goes. */
struct text_style present_style(const struct options *options);
