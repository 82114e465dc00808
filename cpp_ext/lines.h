// Joins the stretches of each ridge into lines.
#pragma once

#include "fragment.h"
#include "ruling.h"
#include "writing.h"

namespace inkgrade {

// In reading order. `dividers` are the upright rules that were erased.
std::vector<TextLine> group_lines(Writing writing, float slope, const std::vector<Rule>& dividers);

}  // namespace inkgrade
