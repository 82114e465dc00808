#include "writing.h"

#include <cmath>
#include <utility>

namespace inkgrade {
namespace {

// Contrasts, of 255. Show-through stays under the first; light pencil beside a black pen reaches the second.
constexpr int kFaintestWriting = 26;
constexpr int kCertainWriting = 42;

using Weighted = std::vector<std::pair<float, float>>;

float quantile(Weighted values, float share) {
    std::sort(values.begin(), values.end());
    float remaining = 0;
    for (const auto& value : values) remaining += share * value.second;
    for (const auto& [value, weight] : values)
        if ((remaining -= weight) <= 0) return value;
    return values.empty() ? 0 : values.back().first;
}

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

int pen_contrast(ImageView contrast) {
    Weighted peaks;
    for (const Contour& contour : find_contours(contrast, kFaintestWriting))
        peaks.emplace_back(contour.peak, std::min(contour.area, 400));
    return static_cast<int>(quantile(std::move(peaks), 0.6f));
}

}  // namespace

Writing find_writing(ImageView contrast, float smallest_letter) {
    const int level = pen_contrast(contrast);
    const int faintest = std::clamp(level * 35 / 100, kFaintestWriting, kCertainWriting);
    Writing writing;
    auto& contours = writing.contours;
    contours = find_contours(contrast, std::min(level / 7, 20));
    erase_if(contours, [&](const Contour& contour) { return contour.peak <= faintest || contour.area < 4; });

    Weighted heights, pens;
    for (const Contour& contour : contours) {
        const float height = body_height(contour);
        const int width = contour.box.width();
        if (height < 0.6f * smallest_letter || height > 8 * width) continue;
        const float weight = std::sqrt(static_cast<float>(contour.area));
        heights.emplace_back(height, weight);
        for (const Run& run : contour.runs) pens.emplace_back(run.length(), 1.0f);
    }
    writing.letter = std::max(smallest_letter, quantile(std::move(heights), 0.5f));
    if (!pens.empty()) std::nth_element(pens.begin(), pens.begin() + pens.size() / 3, pens.end());
    writing.pen = pens.empty() ? 1 : pens[pens.size() / 3].first;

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
