// What is left of rules and of the scanner's border once the writing has been found.
#pragma once

#include "ruling.h"
#include "writing.h"

namespace inkgrade {

void drop_scraps(Writing& writing, const Ruling& ruling, int width, int height);

}  // namespace inkgrade
