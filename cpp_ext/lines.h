// Joins the stretches of each ridge into lines, and puts the lines in reading order.
#pragma once

#include "ruling.h"
#include "writing.h"

namespace inkgrade {

using TextLine = std::vector<Contour>;

// `dividers` are the upright rules that were erased.
std::vector<TextLine> group_lines(Writing writing, float slope, const std::vector<Rule>& dividers);

}  // namespace inkgrade
