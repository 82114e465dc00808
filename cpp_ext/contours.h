// Contours: each connected patch of ink, kept as the runs that fill it.
#pragma once

#include "image.h"

namespace inkgrade {

struct Contour {
    std::vector<Run> runs;
    Box box;
    int area = 0;
    int peak = 0;  // the highest pixel value inside

    void add(const Run& run) {
        runs.push_back(run);
        box.include(run.box());
        area += run.length();
    }
};

template <typename Item, typename Predicate>
void erase_if(std::vector<Item>& items, Predicate unwanted) {
    items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
}

// The 8-connected patches of pixels above `floor`, in the order of their first pixel.
// Throws std::length_error where there are far more than any writing has.
std::vector<Contour> find_contours(ImageView ink, int floor);

}  // namespace inkgrade
