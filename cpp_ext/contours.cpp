#include "contours.h"

#include <cstring>
#include <stdexcept>
#include <string>

namespace inkgrade {
namespace {

constexpr int kMostContours = 100000;
constexpr int kStride = 32;

int root_of(std::vector<int>& parents, int index) {
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
}

// Marks where a row passes from paper to ink or back.
INKGRADE_VECTORISED void mark_edges(const std::uint8_t* __restrict row, int width, std::uint8_t floor,
                                    std::uint8_t* __restrict edges) {
    for (int x = 1; x < width; ++x) edges[x] = (row[x] > floor) != (row[x - 1] > floor);
    edges[0] = row[0] > floor;
    edges[width] = row[width - 1] > floor;
}

// Lists the marked places, crossing blank paper 32 pixels at a time. Assumes little-endian words.
int list_edges(const std::vector<std::uint8_t>& edges, int* places) {
    int count = 0;
    for (int x = 0; x < static_cast<int>(edges.size()); x += kStride) {
        std::uint64_t words[kStride / 8];
        std::memcpy(words, &edges[x], kStride);
        if (!(words[0] | words[1] | words[2] | words[3])) continue;
        std::uint32_t bits = 0;
        // The product gathers the low bit of each byte into the top byte.
        for (int word = 0; word < kStride / 8; ++word)
            bits |= static_cast<std::uint32_t>(words[word] * 0x0102040810204080u >> 56) << 8 * word;
        for (; bits; bits &= bits - 1) places[count++] = x + __builtin_ctz(bits);
    }
    return count;
}

// Every run of the image, and the contour that each belongs to.
struct Labelling {
    std::vector<Run> runs;
    std::vector<int> labels;
    int count = 0;

    Labelling(ImageView ink, int floor) {
        std::vector<std::uint8_t> edges((ink.width / kStride + 1) * kStride);
        std::vector<int> places(edges.size());
        std::vector<int>& parents = labels;
        for (int y = 0, above = 0; y < ink.height; ++y) {
            const int first = static_cast<int>(runs.size());
            mark_edges(ink.row(y), ink.width, static_cast<std::uint8_t>(floor), edges.data());
            const int found = list_edges(edges, places.data());
            for (int at = 0; at < found; at += 2) {
                const Run run{y, places[at], places[at + 1]};
                int root = static_cast<int>(runs.size());
                runs.push_back(run);
                parents.push_back(root);
                while (above < first && runs[above].right < run.left) ++above;
                for (int other = above; other < first && runs[other].left <= run.right; ++other) {
                    const int joined = root_of(parents, other);
                    parents[std::max(joined, root)] = std::min(joined, root);
                    root = std::min(joined, root);
                }
            }
            above = first;
        }
        // A parent comes before its children, so it has its label by then.
        for (int index = 0; index < static_cast<int>(runs.size()); ++index)
            labels[index] = parents[index] == index ? count++ : labels[parents[index]];
        if (count > kMostContours) throw std::length_error("more than " + std::to_string(kMostContours) + " separate marks");
    }
};

// Ink is darkest in the middle of a short run, which is all but a few of them.
int peak_of(ImageView ink, const Run& run) {
    const std::uint8_t* row = ink.row(run.y);
    if (run.length() > 6) return *std::max_element(row + run.left, row + run.right);
    return std::max(row[(run.left + run.right - 1) / 2], row[(run.left + run.right) / 2]);
}

}  // namespace

std::vector<Patch> measure_patches(ImageView ink, int floor) {
    const Labelling labelling(ink, floor);
    std::vector<Patch> patches(labelling.count);
    for (std::size_t index = 0; index < labelling.runs.size(); ++index) {
        Patch& patch = patches[labelling.labels[index]];
        patch.area += labelling.runs[index].length();
        patch.peak = std::max(patch.peak, peak_of(ink, labelling.runs[index]));
    }
    return patches;
}

std::vector<Contour> find_contours(ImageView ink, int floor, int faintest) {
    const Labelling labelling(ink, floor);
    std::vector<Contour> contours(labelling.count);
    std::vector<int> sizes(labelling.count);
    for (std::size_t index = 0; index < labelling.runs.size(); ++index) {
        const int label = labelling.labels[index];
        ++sizes[label];
        contours[label].peak = std::max(contours[label].peak, peak_of(ink, labelling.runs[index]));
    }
    for (std::size_t index = 0; index < labelling.runs.size(); ++index) {
        const int label = labelling.labels[index];
        Contour& contour = contours[label];
        if (contour.peak <= faintest) continue;
        if (contour.runs.empty()) contour.runs.reserve(sizes[label]);
        contour.add(labelling.runs[index]);
    }
    erase_if(contours, [](const Contour& contour) { return contour.runs.empty(); });
    return contours;
}

}  // namespace inkgrade
