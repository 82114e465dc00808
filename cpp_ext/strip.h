// Cuts one line's own ink from the page as a level strip of standard size.
#pragma once

#include <array>

#include "lines.h"

namespace inkgrade {

struct StripRules {
    int height;
    // Scale the ink's full extent to the height. Otherwise its spread about the middle is scaled,
    // which gives letters the same size whether or not the line has tall ones.
    bool tight;
};

struct Strip {
    Image ink;                   // 0 is paper and 255 is the pen
    std::vector<float> columns;  // the page's x for each column
    std::vector<Box> words;
    std::vector<std::array<int, 2>> polygon;
    bool crossed_out = false;    // by a stroke that slants across it
};

// The smooth curve through the middle of a line's ink.
class Midline {
public:
    Midline(const TextLine& line, float letter, float slope);
    float at(float x) const {
        const int last = static_cast<int>(knots_.size()) - 1;
        const float position = std::clamp((x - box_.left) * per_spacing_, 0.0f, static_cast<float>(last));
        const int knot = std::min(static_cast<int>(position), last - 1);
        return knots_[knot] + (position - knot) * (knots_[knot + 1] - knots_[knot]);
    }
    // The ink's mean distance from the curve.
    float spread() const { return spread_; }
    // How far the ink reaches from it, upwards (negative) and downwards.
    float highest() const { return highest_; }
    float lowest() const { return lowest_; }
    const Box& box() const { return box_; }

private:
    Box box_;
    float per_spacing_, spread_, highest_ = 0, lowest_ = 0;
    std::vector<float> knots_;
};

Strip cut_strip(TextLine line, ImageView darkness, float letter, float slope, StripRules rules);

}  // namespace inkgrade
