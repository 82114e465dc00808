#include "strip.h"

#include <cmath>
#include <iterator>
#include <utility>

namespace inkgrade {
namespace {

constexpr float kSpreadsInHeight = 8.0f;
constexpr float kUsualStrokeDensity = 1.75f;  // length of upright strokes for each unit of width
constexpr float kWordGap = 0.55f;  // letter heights
// In strip heights. Blank paper costs the recognizer as much time as writing does.
constexpr float kWidestGap = 0.6f, kEndMargin = 0.125f;

std::vector<Box> group_words(TextLine& line, float letter) {
    std::stable_sort(line.begin(), line.end(),
                     [](const Contour& one, const Contour& other) { return one.box.left < other.box.left; });
    std::vector<Box> words;
    for (const Contour& contour : line) {
        if (words.empty() || contour.box.left - words.back().right > kWordGap * letter) words.emplace_back();
        words.back().include(contour.box);
    }
    return words;
}

std::vector<std::array<int, 2>> outline(const std::vector<Box>& words) {
    std::vector<std::array<int, 2>> polygon;
    for (const Box& word : words) polygon.insert(polygon.end(), {{word.left, word.top}, {word.right, word.top}});
    for (auto word = words.rbegin(); word != words.rend(); ++word)
        polygon.insert(polygon.end(), {{word->right, word->bottom}, {word->left, word->bottom}});
    return polygon;
}

// The top of the strip relative to the midline, and its height, in the page's pixels.
std::pair<float, float> choose_band(const TextLine& line, const Midline& midline, float letter, bool tight) {
    float top = -0.25f * letter, bottom = 0.25f * letter;
    for (const Contour& contour : line) {
        for (const Run& run : contour.runs) {
            const float offset = 1.06f * (run.y - midline.at(run.middle()));
            top = std::min(top, offset), bottom = std::max(bottom, offset);
        }
    }
    if (tight) return {top, bottom - top};
    // The band gives a little to take in stacked subscripts, but one long tail must not shrink the line.
    const float spread = std::max(midline.spread(), 0.17f * letter);
    const float span = std::clamp(bottom - top, kSpreadsInHeight * spread, 1.12f * kSpreadsInHeight * spread);
    return {std::clamp(0.5f * (top + bottom), -0.6f * spread, 0.6f * spread) - 0.5f * span, span};
}

// Crowded writing is widened and sprawling writing narrowed, so that each stroke gets a like share
// of the recognizer's frames.
float stretch_for(const TextLine& line, const std::vector<Box>& words, float span) {
    float crossings = 0, width = 0;
    for (const Contour& contour : line) crossings += contour.runs.size();
    for (const Box& word : words) width += word.width() + 0.1f * span;
    return std::clamp(std::pow(crossings / width / kUsualStrokeDensity, 0.8f), 0.7f, 1.5f);
}

// The line's pixels and their soft edges, without its neighbours or the paper.
Image own_ink(const TextLine& line, ImageView darkness, const Box& box) {
    Image own(box.width(), box.height());
    for (const Contour& contour : line) {
        for (const Run& run : contour.runs) {
            const int left = std::max(run.left - 1, box.left), right = std::min(run.right + 1, box.right);
            for (int y = std::max(run.y - 1, box.top); y < std::min(run.y + 2, box.bottom); ++y)
                std::copy(darkness.row(y) + left, darkness.row(y) + right, own.row(y - box.top) + (left - box.left));
        }
    }
    return own;
}

// The pixels under a tent of half-width `radius`: bilinear when enlarging, and averaging when shrinking.
template <typename Visit>
void under_tent(float middle, float radius, int size, Visit visit) {
    const int last = std::min(size - 1, static_cast<int>(std::floor(middle + radius)));
    for (int at = std::max(0, static_cast<int>(std::ceil(middle - radius))); at <= last; ++at)
        visit(at, 1 - std::abs(at - middle) / radius);
}

// Pencil and pen come out equally dark.
void store_at_full_contrast(const std::vector<float>& values, Image& ink) {
    const float darkest = *std::max_element(values.begin(), values.end());
    if (darkest <= 0) return;
    std::vector<float> inked;
    std::copy_if(values.begin(), values.end(), std::back_inserter(inked), [&](float value) { return value > darkest / 8; });
    const auto pen = inked.begin() + inked.size() * 9 / 10;
    std::nth_element(inked.begin(), pen, inked.end());
    const float gain = 255 / *pen;
    for (std::size_t at = 0; at < values.size(); ++at)
        ink.pixels[at] = static_cast<std::uint8_t>(std::clamp(values[at] * gain, 0.0f, 255.0f));
}

}  // namespace

Midline::Midline(const TextLine& line, float letter, float slope) : spacing_(letter) {
    struct Sums {
        double area = 0, y = 0;
    };
    for (const Contour& contour : line) box_.include(contour.box);
    const int count = static_cast<int>(box_.width() / spacing_) + 2;
    std::vector<Sums> bins(count);
    for (const Contour& contour : line) {
        for (const Run& run : contour.runs) {
            const float x = run.middle() - box_.left;
            Sums& bin = bins[std::lround(x / spacing_)];
            bin.area += run.length();
            bin.y += static_cast<double>(run.length()) * (run.y - slope * x);
        }
    }
    // A local straight fit, held near the page's slope so that one tall letter cannot tilt a short word.
    constexpr double kSmoothing = 5, kStiffness = 6;
    constexpr int kReach = 25;
    for (int knot = 0; knot < count; ++knot) {
        double total = 1e-30, x = 0, y = 0, xx = 0, xy = 0;
        for (int at = std::max(0, knot - kReach); at < std::min(count, knot + kReach); ++at) {
            const double offset = at - knot, weight = std::exp(-0.5 * offset * offset / (kSmoothing * kSmoothing));
            total += weight * bins[at].area;
            x += weight * bins[at].area * offset;
            xx += weight * bins[at].area * offset * offset;
            y += weight * bins[at].y;
            xy += weight * bins[at].y * offset;
        }
        x /= total, y /= total;
        const double tilt = (xy / total - x * y) / (xx / total - x * x + kStiffness);
        knots_.push_back(static_cast<float>(y - tilt * x) + slope * knot * spacing_);
    }
    double distance = 0, area = 0;
    for (const Contour& contour : line) {
        for (const Run& run : contour.runs) distance += run.length() * std::abs(run.y - at(run.middle()));
        area += contour.area;
    }
    spread_ = static_cast<float>(distance / area);
}

float Midline::at(float x) const {
    const float position = std::clamp((x - box_.left) / spacing_, 0.0f, knots_.size() - 1.0f);
    const std::size_t knot = std::min(static_cast<std::size_t>(position), knots_.size() - 2);
    return knots_[knot] + (position - knot) * (knots_[knot + 1] - knots_[knot]);
}

Strip cut_strip(TextLine line, ImageView darkness, float letter, float slope, StripRules rules) {
    Strip strip;
    strip.words = group_words(line, letter);
    strip.polygon = outline(strip.words);
    const Midline midline(line, letter, slope);
    const Box& box = midline.box();

    const auto [above, span] = choose_band(line, midline, letter, rules.tight);
    const float row_step = span / rules.height;
    const float step = rules.tight ? row_step : row_step / stretch_for(line, strip.words, span);
    float x = box.left - kEndMargin * span;
    for (const Box& word : strip.words) {
        const bool last = &word == &strip.words.back();
        x = std::max(x, word.left - 0.5f * kWidestGap * span);
        for (; x < word.right + (last ? kEndMargin : 0.5f * kWidestGap) * span; x += step) strip.columns.push_back(x);
    }

    const Image own = own_ink(line, darkness, box);
    const std::size_t width = strip.columns.size();
    const float radius = std::max(1.0f, 0.8f * step), row_radius = std::max(1.0f, 0.8f * row_step);
    std::vector<float> values(width * rules.height), column(own.height);
    for (std::size_t at = 0; at < width; ++at) {
        std::fill(column.begin(), column.end(), 0.0f);
        under_tent(strip.columns[at] - box.left, radius, own.width, [&](int source, float weight) {
            for (int y = 0; y < own.height; ++y) column[y] += weight * own.row(y)[source];
        });
        const float top = midline.at(strip.columns[at]) + above - box.top;
        for (int row = 0; row < rules.height; ++row)
            under_tent(top + (row + 0.5f) * row_step, row_radius, own.height,
                       [&](int source, float weight) { values[row * width + at] += weight * column[source]; });
    }
    strip.ink = Image(static_cast<int>(width), rules.height);
    store_at_full_contrast(values, strip.ink);
    return strip;
}

}  // namespace inkgrade
