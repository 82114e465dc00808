// From a grey image to strips of text in reading order.
#pragma once

#include "strip.h"

namespace inkgrade {

struct PageLines {
    std::vector<Strip> strips;
    float skew = 0;  // the fall of the paper's rows for each pixel to the right
};

// Both throw std::length_error for an image with far more marks than any writing has.
PageLines segment_page(ImageView grey, StripRules rules);
// For an image of one word or line with any margin: one strip, or none if it is blank.
std::vector<Strip> segment_line(ImageView grey, StripRules rules);

}  // namespace inkgrade
