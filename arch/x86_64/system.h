/* Instructions that deal with the processor's own state. */
#pragma once

#include "arch/x86_64/operands.h"

/* For an opcode of the 0F map. False if it is not one of them. */
bool x86_lower_system(struct lowering *out, const struct x86_encoding *code);
