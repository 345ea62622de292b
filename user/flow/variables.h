/* Ties the variables that debug info describes to the values that hold them. */
#pragma once

#include "flow/analysis.h"

void claim_variables(struct analysis *analysis);
