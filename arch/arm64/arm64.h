/* The arm64 back end. */
#pragma once

#include "arch/arch.h"

/* x0 to x30 go by their own numbers. */
enum arm64_register {
	ARM64_RESULT_ADDRESS = 8,
	ARM64_FRAME_POINTER = 29,
	ARM64_LINK_REGISTER,
	ARM64_STACK_POINTER,
	ARM64_REGISTERS,
};

extern const struct arch arch_arm64;
