/* Dates as RFC 3339 writes them. */
#pragma once

#include "base/common.h"

/* "2026-01-02T03:04:05.678Z", or with an offset such as +02:00, as nanoseconds since 1970. */
bool timestamp_parse(const char *text, u64 *nanoseconds);
