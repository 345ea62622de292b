/* Turns what the analysis found into plans. */
#pragma once

#include "flow/analysis.h"
#include "flow/function.h"

void make_plans(struct analysis *analysis, struct function *function, enum analysis_depth depth);
