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
};

// The smooth curve through the middle of a line's ink.
class Midline {
public:
    Midline(const TextLine& line, float letter, float slope);
    float at(float x) const;
    // The ink's mean distance from the curve.
    float spread() const { return spread_; }
    const Box& box() const { return box_; }

private:
    Box box_;
    float spacing_, spread_;
    std::vector<float> knots_;
};

Strip cut_strip(TextLine line, ImageView darkness, float letter, float slope, StripRules rules);

}  // namespace inkgrade
