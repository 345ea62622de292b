#include "report/page.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/escape.h"

/* Prose stays readable on a wide terminal, and in a file. */
#define PROSE_WIDTH 100

void page_free(struct page *page)
{
	buffer_free(&page->text);
	vector_free(&page->spans);
	vector_free(&page->lines);
	page->column = 0;
}

/* Escaping leaves valid UTF-8 with no control characters, which the functions below rely on. */
static void escape(const struct page *page, struct buffer *out, const char *text)
{
	CLEANUP(buffer_free) struct buffer safe = {};

	escape_terminal(page->unicode ? out : &safe, text);
	for (size_t i = 0; i < safe.size; i++) {
		if ((u8)safe.bytes[i] < 0x80)
			buffer_append(out, &safe.bytes[i], 1);
		else
			buffer_printf(out, "\\x%02x", (u8)safe.bytes[i]);
	}
}

/* How many bytes of escaped text fit in `*columns`, which becomes the columns that they take. */
static size_t fit(const char *text, unsigned int *columns)
{
	unsigned int used = 0;
	size_t size = 0;

	while (text[size]) {
		u32 point;
		size_t length = utf8_decode(text + size, &point);
		int known = point < 0x80 ? 1 : wcwidth((wchar_t)point);
		unsigned int width = known < 0 ? 1 : known;

		if (width > *columns - used)
			break;
		used += width;
		size += length;
	}
	*columns = used;
	return size;
}

static size_t first_open_span(const struct page *page)
{
	if (!page->lines.count)
		return 0;
	return vector_last(&page->lines)->first_span + vector_last(&page->lines)->span_count;
}

static void append(struct page *page, enum style style, const char *text, size_t size,
		   unsigned int columns)
{
	if (!size)
		return;
	if (page->spans.count == first_open_span(page) || vector_last(&page->spans)->style != style)
		vector_push(&page->spans, (struct page_span){ style, page->text.size, 0 });
	buffer_append(&page->text, text, size);
	vector_last(&page->spans)->size += size;
	page->column += columns;
}

static void put_within(struct page *page, enum style style, const char *text, unsigned int columns)
{
	CLEANUP(buffer_free) struct buffer safe = {};

	escape(page, &safe, text);

	size_t size = fit(buffer_text(&safe), &columns);

	append(page, style, safe.bytes, size, columns);
}

void page_put(struct page *page, enum style style, const char *text)
{
	put_within(page, style, text, UINT_MAX);
}

void page_printf(struct page *page, enum style style, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	page_put(page, style, text ?: "?");
}

unsigned int page_measure(const struct page *page, const char *text)
{
	CLEANUP(buffer_free) struct buffer safe = {};
	unsigned int columns = UINT_MAX;

	escape(page, &safe, text);
	fit(buffer_text(&safe), &columns);
	return columns;
}

void page_cell(struct page *page, enum style style, unsigned int columns, const char *text)
{
	unsigned int end = page->column + columns;

	if (page_measure(page, text) <= columns) {
		page_put(page, style, text);
	} else if (columns) {
		put_within(page, style, text, columns - 1);
		page_put(page, style, page->unicode ? "…" : "~");
	}
	page_tab(page, end);
}

void page_wrap(struct page *page, enum style style, const char *text)
{
	CLEANUP(buffer_free) struct buffer safe = {};
	unsigned int indent = page->column;
	unsigned int width = MAX(MIN(page->width ?: PROSE_WIDTH, PROSE_WIDTH), indent + 10);

	escape(page, &safe, text);
	text = buffer_text(&safe);
	do {
		unsigned int columns = width - indent;
		size_t size = fit(text, &columns);
		const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;

		if (space && space > text)
			size = space - text;
		page_tab(page, indent);
		append(page, style, text, size, columns);
		page_end_line(page);
		text += size + strspn(text + size, " ");
	} while (*text);
}

void page_tab(struct page *page, unsigned int column)
{
	while (page->column < column)
		append(page, STYLE_PLAIN, " ", 1, 1);
}

void page_end_line(struct page *page)
{
	size_t first = first_open_span(page);

	while (page->spans.count > first && page->text.bytes[page->text.size - 1] == ' ') {
		buffer_truncate(&page->text, page->text.size - 1);
		if (!--vector_last(&page->spans)->size)
			page->spans.count--;
	}
	vector_push(&page->lines, (struct page_line){ first, page->spans.count - first });
	page->column = 0;
}

void page_print(const struct page *page, bool colour, struct buffer *out)
{
	static const char *const codes[STYLE_COUNT] = {
		[STYLE_FAINT] = "2", [STYLE_STRONG] = "1", [STYLE_TYPE] = "36",
		[STYLE_GOOD] = "32", [STYLE_WARM] = "33",  [STYLE_HOT] = "31",
	};

	vector_for_each(line, &page->lines) {
		for (size_t i = 0; i < line->span_count; i++) {
			const struct page_span *span = &page->spans.items[line->first_span + i];
			const char *code = colour ? codes[span->style] : NULL;

			if (code)
				buffer_printf(out, "\033[%sm", code);
			buffer_append(out, page->text.bytes + span->start, span->size);
			if (code)
				buffer_puts(out, "\033[m");
		}
		buffer_puts(out, "\n");
	}
}
