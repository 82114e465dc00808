#include "contours.h"

#include <cstring>
#include <stdexcept>
#include <string>

namespace inkgrade {
namespace {

constexpr std::size_t kMostContours = 100000;

int root_of(std::vector<int>& parents, int index) {
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
}

void append_runs(ImageView ink, int y, int floor, std::vector<Run>& runs) {
    const std::uint8_t* row = ink.row(y);
    for (int x = 0; x < ink.width; ++x) {
        // Most of a page is blank paper: cross it eight pixels at a time.
        for (std::uint64_t eight; x + 8 < ink.width; x += 8) {
            std::memcpy(&eight, row + x, 8);
            if (eight) break;
        }
        const int left = x;
        while (x < ink.width && row[x] > floor) ++x;
        if (x > left) runs.push_back({y, left, x});
    }
}

}  // namespace

std::vector<Contour> find_contours(ImageView ink, int floor) {
    std::vector<Run> runs;
    std::vector<int> parents;
    for (int y = 0, above = 0; y < ink.height; ++y) {
        const int first = static_cast<int>(runs.size());
        append_runs(ink, y, floor, runs);
        for (int index = first; index < static_cast<int>(runs.size()); ++index) {
            parents.push_back(index);
            while (above < first && runs[above].right < runs[index].left) ++above;
            for (int other = above; other < first && runs[other].left <= runs[index].right; ++other) {
                const int one = root_of(parents, other), two = root_of(parents, index);
                parents[std::max(one, two)] = std::min(one, two);
            }
        }
        above = first;
    }

    std::vector<Contour> contours;
    std::vector<int> slots(runs.size());
    for (int index = 0; index < static_cast<int>(runs.size()); ++index) {
        const int root = root_of(parents, index);
        if (root == index) {
            if (contours.size() == kMostContours)
                throw std::length_error("more than " + std::to_string(kMostContours) + " separate marks");
            slots[index] = static_cast<int>(contours.size());
            contours.emplace_back();
        }
        const Run& run = runs[index];
        const std::uint8_t* row = ink.row(run.y);
        Contour& contour = contours[slots[root]];
        contour.add(run);
        contour.peak = std::max<int>(contour.peak, *std::max_element(row + run.left, row + run.right));
    }
    return contours;
}

}  // namespace inkgrade
