// Smears the ink along the writing's direction; each line of text then shows as a ridge.
#pragma once

#include "writing.h"

namespace inkgrade {

// The rise per pixel, up to about 12 degrees, at which the ink falls most sharply into rows.
float estimate_slope(const Writing& writing);

// Gives each contour to the ridge that it lies on, cutting those that join two lines.
std::vector<std::vector<Contour>> group_by_ridge(Writing writing, float slope);

}  // namespace inkgrade
