/* Arithmetic, logic and moves on general registers. */
#pragma once

#include "arch/arm64/fields.h"

/* The manual's two groups of data processing. False for an encoding that they do not know. */
bool arm64_lower_immediate(struct lowering *out, u32 word);
bool arm64_lower_registers(struct lowering *out, u32 word);
