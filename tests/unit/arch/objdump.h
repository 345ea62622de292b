/* Reads objdump's listings, for tests that take it as their oracle. */
#pragma once

#include <inttypes.h>
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "arch/arch.h"
#include "base/hash.h"
#include "base/map.h"

#include <cmocka.h>

struct listed {
	u64 address;
	u8 bytes[16];
	size_t length;
	char text[256];
};

/* Returns what is wrong with our decoding of an instruction, or NULL. */
typedef const char *judge(const struct listed *listed);

static inline bool parse_listed(char *line, struct listed *listed)
{
	char *cursor, *end;

	*listed = (struct listed){ .address = strtoull(line, &cursor, 16) };
	if (cursor == line || !starts_with(cursor, ":\t") || !strchr(cursor + 2, '\t'))
		return false;
	/* x86 is listed in bytes, and arm64 in words. */
	for (cursor += 2; *cursor != ' ' && *cursor != '\t'; cursor = end + (*end == ' ')) {
		u64 unit = strtoull(cursor, &end, 16);

		assert_in_range(listed->length + (end - cursor) / 2, 1, sizeof(listed->bytes));
		for (; cursor < end; cursor += 2, unit >>= 8)
			listed->bytes[listed->length++] = unit;
	}
	snprintf(listed->text, sizeof(listed->text), "%s", strchr(cursor, '\t') + 1);
	listed->text[strcspn(listed->text, "<\n")] = '\0';
	for (cursor = listed->text; (cursor = strchr(cursor, '\t'));)
		*cursor = ' ';
	return true;
}

/* Judges each distinct instruction whose address is a multiple of `stride`. */
static inline void judge_listing(const char *objdump, const char *path, unsigned int stride,
				 judge *verdict, size_t at_least)
{
	AUTO_FREE char *command = xasprintf("%s --wide '%s'", objdump, path);
	FILE *listing = popen(command, "r"); /* NOLINT(cert-env33-c): the test's own words */
	size_t capacity = 0, wrong = 0, distinct;
	AUTO_FREE char *line = NULL;
	struct map seen = { 0 };
	struct listed listed;

	assert_non_null(listing);
	while (getline(&line, &capacity, listing) > 0) {
		const char *complaint;
		u64 key;

		if (!parse_listed(line, &listed) || listed.address % stride)
			continue;
		key = hash_bytes(0, listed.bytes, listed.length);
		if (map_get(&seen, key))
			continue;
		map_put(&seen, key, &seen);
		complaint = verdict(&listed);
		if (complaint && wrong++ < 100)
			print_error("%s: %s", complaint, line);
	}
	distinct = seen.count;
	map_free(&seen);
	assert_int_equal(pclose(listing), 0);
	print_message("%zu distinct instructions\n", distinct);
	assert_int_equal(wrong, 0);
	assert_true(distinct >= at_least);
}

static inline void judge_bytes(const char *objdump, const struct buffer *bytes, unsigned int stride,
			       judge *verdict, size_t at_least)
{
	FILE *file = tmpfile();
	char path[64];

	assert_non_null(file);
	assert_int_equal(fwrite(bytes->bytes, 1, bytes->size, file), bytes->size);
	assert_int_equal(fflush(file), 0);
	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));
	judge_listing(objdump, path, stride, verdict, at_least);
	fclose(file);
}

/* Debian keeps a foreign glibc in a directory of its own. */
static inline const char *either_path(const char *native, const char *foreign)
{
	return access(native, R_OK) == 0 ? native : foreign;
}

static inline bool matches_pattern(regex_t *compiled, const char *pattern, const char *text)
{
	if (!compiled->re_nsub)
		assert_int_equal(regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
	return regexec(compiled, text, 0, NULL, 0) == 0;
}

/* Whether the whole text matches an extended regular expression, which is compiled once. */
#define IS(text, pattern)                                                                          \
	({                                                                                         \
		static regex_t compiled_;                                                          \
		matches_pattern(&compiled_, "^(" pattern ")$", text);                              \
	})

struct statement {
	char text[256];
	const char *mnemonic;
	const char *operands[8]; /* "" after the last */
	size_t count;
};

/* Splits at the commas that no brackets enclose. */
static inline void split_statement(const char *text, struct statement *statement)
{
	char *cursor = statement->text;

	snprintf(statement->text, sizeof(statement->text), "%s", text);
	statement->mnemonic = cursor;
	statement->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(statement->operands); i++)
		statement->operands[i] = "";
	for (char *end = strchr(cursor, '\0'); end > cursor && end[-1] == ' ';)
		*--end = '\0';

	for (cursor += strcspn(cursor, " "); *cursor;) {
		*cursor++ = '\0';
		cursor += strspn(cursor, " ");
		statement->operands[statement->count++] = cursor;
		for (int depth = 0; *cursor && (depth || *cursor != ','); cursor++)
			depth += !!strchr("[{(", *cursor) - !!strchr("]})", *cursor);
	}
}

static inline u64 written_registers(const struct insn *insn)
{
	u64 written = insn->clobbers;

	for (const struct op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (op->kind != OP_STORE && op->reg < GENERAL_REGISTERS)
			written |= REGISTER_BIT(op->reg);
	return written;
}

/* The access with this number, counting from 0; NULL if there are fewer. */
static inline const struct op *nth_access(const struct insn *insn, unsigned int number)
{
	for (const struct op *op = insn->ops; op < insn->ops + insn->op_count; op++)
		if (op_accesses_memory(op) && number-- == 0)
			return op;
	return NULL;
}

static inline bool same_address(const struct operand *a, const struct operand *b)
{
	return a->base == b->base && a->index == b->index && a->scale == b->scale &&
	       a->constant == b->constant && a->segment == b->segment && a->opaque == b->opaque &&
	       a->extension == b->extension && a->pc_relative == b->pc_relative;
}
