#include <jansson.h>

#include "base/escape.h"
#include "tests/unit/unit.h"

static void check(void (*escape)(struct buffer *, const char *), const char *text,
		  const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = {};

	escape(&out, text);
	assert_string_equal(buffer_text(&out), expected);
}

TEST(decodes_only_valid_utf8)
{
	static const char *const invalid[] = {
		"\x80",		    /* a continuation alone */
		"\xc0\xaf",	    /* overlong */
		"\xe0\x9f\xbf",	    /* overlong */
		"\xe2\x82",	    /* cut short */
		"\xed\xa0\x80",	    /* a surrogate */
		"\xf4\x90\x80\x80", /* past the last code point */
		"\xff",
	};
	u32 point;

	assert_int_equal(utf8_decode("\xe2\x82\xac", &point), 3);
	assert_int_equal(point, 0x20ac);
	assert_int_equal(utf8_decode("\xf4\x8f\xbf\xbf", &point), 4);
	assert_int_equal(point, 0x10ffff);
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_int_equal(utf8_decode(invalid[i], &point), 0);
}

TEST(terminal_gets_no_control_character)
{
	check(escape_terminal, "Row<é>", "Row<é>");
	check(escape_terminal, "a\x1b[2J\n\x7f", "a\\x1b[2J\\x0a\\x7f");
	check(escape_terminal, "\xc2\x9b", "\\xc2\\x9b");
	check(escape_terminal, "\xe2\x80\xa8", "\\xe2\\x80\\xa8");
}

TEST(json_keeps_invalid_bytes_apart)
{
	check(escape_json, "", "\"\"");
	check(escape_json, "a\"\\\né", "\"a\\\"\\\\\\u000aé\"");
	check(escape_json, "\xfe\xff", "\"\\\\xfe\\\\xff\"");
}

TEST(any_bytes_become_json_and_valid_text_comes_back)
{
	u64 seed = 1;

	for (int round = 0; round < 20000; round++) {
		CLEANUP(buffer_free) struct buffer out = {};
		char text[6] = {};

		for (u64 i = random_below(&seed, sizeof(text)); i--;)
			text[i] = (char)(1 + random_below(&seed, 255));
		escape_json(&out, text);

		json_t *parsed = json_loads(buffer_text(&out), JSON_DECODE_ANY, NULL);
		json_t *valid = json_string(text);

		assert_non_null(parsed);
		assert_true(!valid || json_equal(parsed, valid));
		json_decref(parsed);
		json_decref(valid);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decodes_only_valid_utf8),
		cmocka_unit_test(terminal_gets_no_control_character),
		cmocka_unit_test(json_keeps_invalid_bytes_apart),
		cmocka_unit_test(any_bytes_become_json_and_valid_text_comes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
