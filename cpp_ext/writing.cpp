#include "writing.h"

#include <array>
#include <cmath>

#include "quantile.h"

namespace inkgrade {
namespace {

// Contrasts, of 255. Show-through stays under the first; light pencil beside a black pen reaches the second.
constexpr int kFaintestWriting = 26;
constexpr int kCertainWriting = 42;
constexpr std::size_t kFewMarks = 12;

// Unlike the box's height, this barely grows when one tall letter joins a word.
float body_height(const Contour& contour) {
    double sum = 0, squares = 0;
    for (const Run& run : contour.runs) {
        const double y = run.y - contour.box.top;
        sum += y * run.length();
        squares += y * y * run.length();
    }
    const double mean = sum / contour.area;
    return static_cast<float>(3.6 * std::sqrt(std::max(0.0, squares / contour.area - mean * mean)));
}

int pen_contrast(const std::vector<Patch>& patches) {
    Weighted peaks;
    for (const Patch& patch : patches) peaks.emplace_back(patch.peak, std::min(patch.area, 400));
    return static_cast<int>(quantile(std::move(peaks), 0.6f));
}

// Dust, or blots that soaked through from the other side.
bool only_specks(const std::vector<Patch>& patches, float letter) {
    return patches.size() < 5 * kFewMarks &&
           std::all_of(patches.begin(), patches.end(), [&](const Patch& patch) { return patch.area < 1.3f * letter; });
}

// On the back of a written page the darkest few marks of the show-through are as dark as faint pencil.
bool only_shows_through(ImageView contrast, int level) {
    if (level >= kCertainWriting) return false;
    int marks = 0, dark = 0;
    for (const Patch& patch : measure_patches(contrast, kFaintestWriting / 2))
        if (patch.area >= 20) ++marks, dark += patch.peak > kFaintestWriting;
    return 4 * dark < marks;
}

}  // namespace

Writing find_writing(ImageView contrast, float smallest_letter, float smallest_lone_letter) {
    const std::vector<Patch> patches = measure_patches(contrast, kFaintestWriting);
    if (only_specks(patches, smallest_lone_letter)) return {};
    const int level = pen_contrast(patches);
    const int faintest = only_shows_through(contrast, level) ? kCertainWriting
                                                             : std::clamp(level * 35 / 100, kFaintestWriting, kCertainWriting);
    Writing writing;
    writing.strong = std::clamp(level / 2, kCertainWriting, 2 * kCertainWriting);
    auto& contours = writing.contours;
    contours = find_contours(contrast, std::min(level / 7, 20), faintest);
    erase_if(contours, [&](const Contour& contour) { return contour.area < 4; });

    Weighted heights;
    std::array<int, 64> run_lengths{};
    for (const Contour& contour : contours) {
        const float height = body_height(contour);
        const int width = contour.box.width();
        if (height < 0.6f * smallest_letter || height > 8 * width) continue;
        const float weight = std::sqrt(static_cast<float>(contour.area));
        heights.emplace_back(height, weight);
        for (const Run& run : contour.runs) ++run_lengths[std::min(run.length(), 63)];
    }
    const bool lone = heights.size() < kFewMarks;
    writing.letter = std::max(lone ? smallest_lone_letter : smallest_letter, quantile(std::move(heights), 0.5f));
    Weighted pens;
    for (int length = 1; length < 64; ++length) pens.emplace_back(length, run_lengths[length]);
    writing.pen = quantile(std::move(pens), 1 / 3.0f);

    const float letter = writing.letter, pen = writing.pen;
    erase_if(contours, [&](const Contour& contour) {
        const float width = contour.box.width(), height = contour.box.height();
        const bool speck = contour.area < 0.45f * pen * pen;
        const bool border = height > 5 * letter && contour.area < 2.5f * pen * (height + width) && width < height / 4;
        const bool underline = width > 4 * letter && height < 0.4f * letter;
        return speck || border || underline;
    });
    return writing;
}

}  // namespace inkgrade
