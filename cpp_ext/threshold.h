// Gaussian blur and an adaptive threshold at the window's mean less a constant, in one pass.
#pragma once

#include "image.h"

namespace inkgrade {

struct Ink {
    // How far the blurred pixel lies below its window's mean; 0 where that is `offset` or less.
    Image contrast;
    // The same for the unblurred pixel and with no threshold: what the recognizer sees.
    Image darkness;
};

// `window` is odd and at most 255. Borders are replicated.
Ink threshold_ink(ImageView grey, int window, int offset);

}  // namespace inkgrade
