// Gives dots, tails, and Telugu's vowel signs and subscript consonants to the line that they belong to.
#pragma once

#include "fragment.h"

namespace inkgrade {

// For marks that raised a low ridge of their own. Once the lines are `whole`, a mark that touches one
// is taken from further away.
void absorb_marks(std::vector<Fragment>& fragments, const Hand& hand, bool whole);

// For marks between two lines, where the valley is a poor guide: each goes with the nearest letter.
void settle_marks(std::vector<Fragment>& lines, const Hand& hand);

}  // namespace inkgrade
