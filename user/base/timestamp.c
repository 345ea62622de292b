#include "base/timestamp.h"

#include <ctype.h>
#include <time.h>

bool timestamp_parse(const char *text, u64 *nanoseconds)
{
	struct tm date = {}, zone = {};
	u64 fraction = 0;

	text = strptime(text, "%Y-%m-%d", &date);
	if (!text || !*text || !strchr("Tt ", *text))
		return false;
	text = strptime(text + 1, "%H:%M:%S", &date);
	if (!text)
		return false;
	if (*text == '.')
		for (u64 unit = NANOSECONDS_PER_SECOND / 10; isdigit((u8) * ++text); unit /= 10)
			fraction += (*text - '0') * unit;
	text = *text == 'z' ? text + 1 : strptime(text, "%z", &zone);
	if (!text || *text)
		return false;

	/* timegm() would turn 30 February into a day in March. */
	struct tm day = { .tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday };
	s64 seconds = timegm(&date) - zone.tm_gmtoff;
	int day_of_month = day.tm_mday;

	timegm(&day);
	*nanoseconds = seconds * NANOSECONDS_PER_SECOND + fraction;
	return day.tm_mday == day_of_month && (u64)seconds < INT64_MAX / NANOSECONDS_PER_SECOND;
}
