/* x87, MMX, SSE, AVX, AVX-512 and AMX: what they do to memory and to general registers. */
#pragma once

#include "arch/x86_64/operands.h"

/* Both return false for an instruction that they do not know. */
bool x86_lower_vector(struct lowering *out, const struct x86_encoding *code);
bool x86_lower_x87(struct lowering *out, const struct x86_encoding *code);
