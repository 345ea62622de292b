#include "image/live_text.h"

/* The count shares a key with the first page's address. */
#define MAX_RUN_PAGES (LIVE_PAGE_SIZE - 1)

static u8 unreadable;

static const u8 *read_page(struct live_text *text, u64 start)
{
	u8 *page = map_get(&text->runs, start | 1);

	if (!page) {
		u8 bytes[LIVE_PAGE_SIZE];
		struct error ignored;

		if (text->source->read_kernel(text->source, start, bytes, sizeof(bytes), &ignored))
			page = &unreadable;
		else
			page = arena_copy(&text->arena, bytes, sizeof(bytes));
		map_put(&text->runs, start | 1, page);
	}
	return page == &unreadable ? NULL : page;
}

static const u8 *read_run(struct live_text *text, u64 start, u64 count)
{
	u8 *run = map_get(&text->runs, start | count);

	if (run)
		return run;
	for (u64 i = 0; i < count; i++)
		if (!read_page(text, start + i * LIVE_PAGE_SIZE))
			return NULL;
	run = arena_alloc(&text->arena, count * LIVE_PAGE_SIZE);
	for (u64 offset = 0; offset < count * LIVE_PAGE_SIZE; offset += LIVE_PAGE_SIZE)
		memcpy(run + offset, read_page(text, start + offset), LIVE_PAGE_SIZE);
	map_put(&text->runs, start | count, run);
	return run;
}

const u8 *live_text_read(struct live_text *text, u64 address, size_t size)
{
	u64 offset = address % LIVE_PAGE_SIZE;

	if (size > (MAX_RUN_PAGES - 1) * LIVE_PAGE_SIZE || address + size < address)
		return NULL;

	u64 count = (offset + size + LIVE_PAGE_SIZE - 1) / LIVE_PAGE_SIZE;
	const u8 *run = count > 1 ? read_run(text, address - offset, count)
				  : read_page(text, address - offset);

	return run ? run + offset : NULL;
}

size_t live_text_memory(const struct live_text *text)
{
	return text->arena.bytes + map_bytes(&text->runs);
}

void live_text_free(struct live_text *text)
{
	map_free(&text->runs);
	arena_free(&text->arena);
}
