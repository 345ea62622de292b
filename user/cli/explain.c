#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "cli/commands.h"
#include "cli/present.h"
#include "report/explain.h"
#include "resolve/explainer.h"

#define CHUNK_SIZE (256 << 10)

struct explanation {
	const struct options *options;
	struct explainer *explainer;
	struct output_file *file;
	struct text_style style;
	struct explain_totals totals;
	struct buffer pending;
	u64 time;
};

static void explanation_free(struct explanation *explanation)
{
	explainer_destroy(explanation->explainer);
	output_file_destroy(explanation->file);
	buffer_free(&explanation->pending);
}

static int flush(struct explanation *explanation, struct error *error)
{
	int status = output_file_write(explanation->file, &explanation->pending, explanation->time,
				       error);

	buffer_truncate(&explanation->pending, 0);
	return status;
}

static bool has_line(const struct listing *listing, u64 insn)
{
	for (size_t i = 0; i < listing->line_count; i++)
		if (listing->lines[i].insn == insn)
			return true;
	return false;
}

/* The function around `address`; just the instruction there, if `alone`. */
static int explain(struct explanation *explanation, u64 address, bool alone, struct error *error)
{
	bool json = explanation->options->format == FORMAT_JSON;
	struct listing_options wanted = { .all_lines = !json || alone,
					  .sources = alone,
					  .reason_about = alone ? address : 0 };
	CLEANUP(listing_cleanup) struct listing *listing = NULL;

	if (explainer_list(explanation->explainer, address, &wanted, &listing, error))
		return -1;
	if (!listing)
		return 0;
	if (alone && !has_line(listing, address)) {
		fail(error, "no instruction starts at %#" PRIx64, address);
		return suggest(error, "explain its function, %s, to see where they do",
			       listing->function ?: "which has no name");
	}
	if (json)
		explain_write_json(&explanation->pending, listing, wanted.reason_about);
	else
		explain_write_text(&explanation->pending, listing, wanted.reason_about,
				   &explanation->style, &explanation->totals);
	return explanation->pending.size < CHUNK_SIZE ? 0 : flush(explanation, error);
}

/* A function, an address, or NULL for the whole file. */
static int explain_argument(struct explanation *explanation, const char *argument,
			    struct error *error)
{
	address_list functions = {};
	int status;
	char *end;

	if (argument && (starts_with(argument, "0x") || starts_with(argument, "0X"))) {
		errno = 0;

		u64 address = strtoull(argument, &end, 16);

		if (!*end && !errno)
			return explain(explanation, address, true, error);
		fail(error, "%s is not an address", argument);
		return suggest(error, "write it as objdump does, after 0x");
	}
	status = explainer_find(explanation->explainer, argument, &functions, error);
	for (size_t i = 0; i < functions.count && !status; i++)
		status = explain(explanation, functions.items[i], false, error);
	vector_free(&functions);
	return status;
}

static int explain_all(struct explanation *explanation, struct error *error)
{
	const struct options *options = explanation->options;
	struct error problem, ignored;
	int status = options->arguments.count > 1 ? 0 : explain_argument(explanation, NULL, error);

	for (size_t i = 1; i < options->arguments.count && !status; i++)
		status = explain_argument(explanation, options->arguments.items[i], error);
	if (!status && options->format != FORMAT_JSON)
		explain_write_totals(&explanation->pending, &explanation->totals);
	if ((!status || explanation->pending.size) && flush(explanation, status ? &ignored : error))
		return -1;
	if (explainer_problem(explanation->explainer, &problem))
		notify(&problem);
	return status;
}

int command_explain(const struct options *options)
{
	struct output_settings settings = present_settings(options);
	struct image_options images = options->images;
	CLEANUP(explanation_free)
	struct explanation explanation = {
		.options = options,
		.style = present_style(options),
		.time = time(NULL) * NANOSECONDS_PER_SECOND,
	};
	struct error error;

	images.wait_for_downloads = true;
	explanation.file = output_file_create(&settings, &error);
	if (explanation.file)
		explanation.explainer = explainer_create(options->arguments.items[0], &images,
							 options->max_memory, &error);
	if (!explanation.explainer || explain_all(&explanation, &error))
		return command_failed(&error);
	return STATUS_DONE;
}
