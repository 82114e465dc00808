// Finds ruled lines, margins and table borders by following thin straight ink, and rubs them out.
#pragma once

#include "threshold.h"

namespace inkgrade {

// Where a rule starts and ends, along its own direction and across it.
struct Rule {
    int start, end;
    float across_start, across_end;

    float slope() const { return (across_end - across_start) / (end - start); }
    float across(float along) const { return across_start + slope() * (along - start); }
};

struct Ruling {
    std::vector<Rule> level, upright;
};

// Both leave the pixels where writing crosses a rule.
// A stroke through words is kept, so that the recognizer can tell that they are struck out.
std::vector<Rule> erase_level_rules(Ink& ink, int shortest, int thickest);
std::vector<Rule> erase_upright_rules(Ink& ink, int shortest, int thickest);

}  // namespace inkgrade
