// Finds the long slanting strokes with which a writer crosses out a whole paragraph.
#pragma once

#include "strip.h"

namespace inkgrade {

// A straight stretch of such a stroke.
struct Slash {
    int top, bottom;
    float x_at_top, x_per_row;

    float x(float y) const { return x_at_top + x_per_row * (y - top); }
};

// `slope` is the writing's. A stroke along it is an underline, or a strike that the recognizer reads.
std::vector<Slash> find_slashes(const Writing& writing, float slope);
bool is_crossed_out(const TextLine& line, const std::vector<Slash>& slashes, float letter, float slope);

}  // namespace inkgrade
