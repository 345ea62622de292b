/* Loads, stores and atomics, other than SVE's. */
#pragma once

#include "arch/arm64/fields.h"

/* False for an encoding that it does not know. */
bool arm64_lower_memory(struct lowering *out, u32 word);
