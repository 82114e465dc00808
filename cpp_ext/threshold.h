// Gaussian blur and an adaptive threshold at the window's mean less a constant, in one pass.
#pragma once

#include "image.h"

namespace inkgrade {

// Both are scaled up where the paper is dim, so that shadows and grey paper do not weaken the writing.
struct Ink {
    // How far the blurred pixel lies below the paper; 0 where that is `offset` or less.
    Image contrast;
    // The same for the unblurred pixel and with no threshold: what the recognizer sees.
    Image darkness;
};

struct ThresholdRules {
    int window;  // rounded to an odd number of 8-pixel cells, from 5 to 31
    int offset;
    bool framed;  // dark bands along the edges are the scanner's, even when narrower than the window
};

// The paper's level is the window's mean, measured on cells and interpolated. Inside a dark area wider
// than the window it is that area's own level, so the edge of a shadow or of an open lid is not ink.
void threshold_ink(ImageView grey, ThresholdRules rules, Ink& ink);

}  // namespace inkgrade
