// Filters contours by size and strength down to the writing, and measures the hand.
#pragma once

#include "contours.h"

namespace inkgrade {

struct Writing {
    std::vector<Contour> contours;
    float letter = 0;  // the height of a typical letter, the unit for every later distance
    float pen = 0;     // stroke width
    int strong = 0;    // a mark of less contrast than this is not writing when it stands alone
};

// Leaves out show-through, specks and what remains of borders. No letter is taken to be smaller
// than `smallest_letter`, so that dust on a blank page does not pass for writing.
// A few marks alone must be larger still: they may be the holes of a staple.
Writing find_writing(ImageView contrast, float smallest_letter, float smallest_lone_letter);

}  // namespace inkgrade
