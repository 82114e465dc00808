// Finds the one word or line in an image that was cut out for it.
#pragma once

#include "writing.h"

namespace inkgrade {

// The image without a black frame or plain padding, so that the margin does not change how it is read.
Box without_padding(ImageView grey);

// Leaves out dirt and borders in the margins, and scraps of the lines above and below.
void keep_main_line(Writing& writing, int image_height);

}  // namespace inkgrade
