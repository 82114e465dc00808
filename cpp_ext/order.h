// The order in which a page's lines are read.
#pragma once

#include "fragment.h"
#include "ruling.h"

namespace inkgrade {

// Top to bottom, and left to right along a row. Rows that share a gutter are read column by column,
// and words squeezed in above a line come after it.
std::vector<TextLine> in_reading_order(std::vector<Fragment> lines, const Hand& hand, const std::vector<Rule>& dividers);

}  // namespace inkgrade
