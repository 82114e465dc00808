// Contours: each connected patch of ink, kept as the runs that fill it.
#pragma once

#include "image.h"

namespace inkgrade {

struct Patch {
    int area = 0;
    int peak = 0;  // the highest pixel value inside
};

struct Contour : Patch {
    std::vector<Run> runs;
    Box box;
    double moment = 0;  // the sum of its pixels' y

    void add(const Run& run) {
        runs.push_back(run);
        box.include(run.box());
        area += run.length();
        moment += static_cast<double>(run.y) * run.length();
    }

    float centre_y() const { return static_cast<float>(moment / area); }
};

template <typename Item, typename Predicate>
void erase_if(std::vector<Item>& items, Predicate unwanted) {
    items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
}

// Both give the 8-connected patches of pixels above `floor`, in the order of their first pixel,
// and throw std::length_error where there are far more than any writing has.
std::vector<Patch> measure_patches(ImageView ink, int floor);
// Leaves out those whose peak is not above `faintest`.
std::vector<Contour> find_contours(ImageView ink, int floor, int faintest = 0);

}  // namespace inkgrade
