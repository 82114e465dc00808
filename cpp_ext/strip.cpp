#include "strip.h"

#include <cmath>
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
std::pair<float, float> choose_band(const Midline& midline, float letter, bool tight) {
    const float top = std::min(-0.25f * letter, 1.06f * midline.highest());
    const float bottom = std::max(0.25f * letter, 1.06f * midline.lowest());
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

// The line's pixels and their soft edges, without its neighbours or the paper. They are stored column by
// column with each column's inked rows, so that resampling never visits blank paper.
struct OwnInk {
    Image columns;
    std::vector<int> tops, bottoms;

    OwnInk(const TextLine& line, ImageView darkness, const Box& box)
        : columns(box.height(), box.width()), tops(box.width(), INT_MAX), bottoms(box.width(), 0) {
        const std::size_t height = box.height(), stride = darkness.width;
        for (const Contour& contour : line) {
            for (const Run& run : contour.runs) {
                const int left = std::max(run.left - 1, box.left), right = std::min(run.right + 1, box.right);
                const int above = std::max(run.y - 1, box.top) - run.y, below = std::min(run.y + 1, box.bottom - 1) - run.y;
                const int y = run.y - box.top;
                const std::uint8_t* from = darkness.row(run.y) + left;
                std::uint8_t* to = columns.row(left - box.left) + y;
                int *top = tops.data() + (left - box.left), *bottom = bottoms.data() + (left - box.left);
                for (int count = right - left; count; --count, ++from, ++top, ++bottom) {
                    to[above] = *(from - (above ? stride : 0)), to[0] = *from, to[below] = from[below * stride];
                    *top = std::min(*top, y + above), *bottom = std::max(*bottom, y + below + 1);
                    if (count > 1) to += height;
                }
            }
        }
    }
};

// A tent filter is bilinear when enlarging, and averages when shrinking.
struct Tent {
    float radius, per_radius;

    explicit Tent(float step) : radius(std::max(1.0f, 0.8f * step)), per_radius(1 / radius) {}
    int first(float middle) const { return floor_of(middle - radius) + 1; }
    int taps() const { return -floor_of(-2 * radius); }
    float weight(float distance) const {
        const float height = 1 - std::abs(distance) * per_radius;
        return 0.5f * (height + std::abs(height));
    }
};

// Rows are resampled eight at a time, which the compiler turns into vector instructions.
constexpr int kLanes = 8;

struct Sample {
    int row, column;  // of the first value
    std::array<float, kLanes> values;
};

// The strip's inked parts. Each column samples the ink at `xs`, from `tops` down in steps of `row_step`.
INKGRADE_VECTORISED std::vector<Sample> resample(const OwnInk& own, const std::vector<float>& xs,
                                                 const std::vector<float>& tops, float step, float row_step, int height) {
    const Tent across(step), down(row_step);
    const int taps = down.taps(), padding = static_cast<int>((kLanes + 2) * row_step) + 2 * taps + kLanes;
    std::vector<float> padded(own.columns.width + 2 * padding);
    float* __restrict column = padded.data() + padding;
    std::vector<Sample> samples;
    samples.reserve(3 * xs.size());
    for (int at = 0; at < static_cast<int>(xs.size()); ++at) {
        const int first = across.first(xs[at]), end = std::min(first + across.taps(), own.columns.height);
        int top = INT_MAX, bottom = 0;
        for (int x = std::max(first, 0); x < end; ++x)
            top = std::min(top, own.tops[x]), bottom = std::max(bottom, own.bottoms[x]);
        if (top >= bottom) continue;
        for (int x = std::max(first, 0); x < end; ++x) {
            const float weight = across.weight(x - xs[at]);
            const std::uint8_t* __restrict source = own.columns.row(x);
            for (int y = top; y < bottom; ++y) column[y] += weight * source[y];
        }
        const float origin = tops[at] + 0.5f * row_step;
        const int last_row = std::min(height - 1, floor_of((bottom - 1 + down.radius - origin) / row_step));
        for (int row = std::max(0, floor_of((top - down.radius - origin) / row_step) + 1); row <= last_row; row += kLanes) {
            Sample sample{row, at, {}};
            int sources[kLanes];
            float distances[kLanes], inks[kLanes];
#pragma GCC unroll 1
            for (int lane = 0; lane < kLanes; ++lane) {
                const float middle = origin + (row + lane) * row_step + padding;
                sources[lane] = static_cast<int>(middle - down.radius) + 1;
                distances[lane] = sources[lane] - middle;
            }
            for (int tap = 0; tap < taps; ++tap) {
                for (int lane = 0; lane < kLanes; ++lane) inks[lane] = column[sources[lane] + tap - padding];
#pragma GCC unroll 1
                for (int lane = 0; lane < kLanes; ++lane) sample.values[lane] += down.weight(distances[lane] + tap) * inks[lane];
            }
            for (int lane = height - row; lane < kLanes; ++lane) sample.values[lane] = 0;
            samples.push_back(sample);
        }
        std::fill(column + top, column + bottom, 0.0f);
    }
    return samples;
}

// Pencil and pen come out equally dark: a tenth of the ink is at full strength.
INKGRADE_VECTORISED void store_at_full_contrast(const std::vector<Sample>& samples, Image& ink) {
    std::array<float, kLanes> peaks{};
    for (const Sample& sample : samples)
        for (int lane = 0; lane < kLanes; ++lane) peaks[lane] = std::max(peaks[lane], sample.values[lane]);
    const float darkest = *std::max_element(peaks.begin(), peaks.end());
    if (darkest <= 0) return;
    constexpr int kLevels = 512;
    const float per_level = (kLevels - 1) / darkest;
    // Two tallies, since most values are zero and each would wait for the last.
    std::array<std::array<int, 2>, kLevels> counts{};
    for (const Sample& sample : samples)
        for (int lane = 0; lane < kLanes; ++lane) ++counts[static_cast<int>(sample.values[lane] * per_level)][lane % 2];
    int inked = 0, pen = kLevels;
    for (int level = kLevels / 8; level < kLevels; ++level) inked += counts[level][0] + counts[level][1];
    for (int darker = 0; darker <= inked / 10; darker += counts[pen][0] + counts[pen][1]) --pen;
    const float gain = 255 * per_level / std::min(pen + 0.5f, kLevels - 1.0f) + 1e-5f;
    const int height = ink.height;
    const std::size_t width = ink.width;
    for (const Sample& sample : samples) {
        std::uint8_t* __restrict to = ink.row(sample.row) + sample.column;
        for (int lane = 0; lane < std::min(kLanes, height - sample.row); ++lane)
            to[lane * width] = static_cast<std::uint8_t>(std::min(static_cast<int>(sample.values[lane] * gain), 255));
    }
}

}  // namespace

Midline::Midline(const TextLine& line, float letter, float slope) : per_spacing_(1 / letter) {
    struct Sums {
        double area = 0, y = 0;
    };
    for (const Contour& contour : line) box_.include(contour.box);
    const int count = static_cast<int>(box_.width() * per_spacing_) + 2;
    std::vector<Sums> bins(count);
    for (const Contour& contour : line) {
        for (const Run& run : contour.runs) {
            const float x = run.middle() - box_.left;
            Sums& bin = bins[static_cast<int>(x * per_spacing_ + 0.5f)];
            bin.area += run.length();
            bin.y += static_cast<double>(run.length()) * (run.y - slope * x);
        }
    }
    // A local straight fit, held near the page's slope so that one tall letter cannot tilt a short word.
    constexpr double kSmoothing = 5, kStiffness = 6;
    constexpr int kReach = 25;
    static const auto weights = [] {
        std::array<double, kReach + 1> bell{};
        for (int at = 0; at <= kReach; ++at) bell[at] = std::exp(-0.5 * at * at / (kSmoothing * kSmoothing));
        return bell;
    }();
    for (int knot = 0; knot < count; ++knot) {
        double total = 1e-30, x = 0, y = 0, xx = 0, xy = 0;
        for (int at = std::max(0, knot - kReach); at < std::min(count, knot + kReach); ++at) {
            const double offset = at - knot, weight = weights[std::abs(at - knot)];
            total += weight * bins[at].area;
            x += weight * bins[at].area * offset;
            xx += weight * bins[at].area * offset * offset;
            y += weight * bins[at].y;
            xy += weight * bins[at].y * offset;
        }
        x /= total, y /= total;
        const double tilt = (xy / total - x * y) / (xx / total - x * x + kStiffness);
        knots_.push_back(static_cast<float>(y - tilt * x) + slope * knot * letter);
    }
    double distance = 0, area = 0;
    for (const Contour& contour : line) {
        for (const Run& run : contour.runs) {
            const float offset = run.y - at(run.middle());
            distance += run.length() * std::abs(offset);
            highest_ = std::min(highest_, offset), lowest_ = std::max(lowest_, offset);
        }
        area += contour.area;
    }
    spread_ = static_cast<float>(distance / area);
}

Strip cut_strip(TextLine line, ImageView darkness, float letter, float slope, StripRules rules) {
    Strip strip;
    strip.words = group_words(line, letter);
    strip.polygon = outline(strip.words);
    const Midline midline(line, letter, slope);
    const Box& box = midline.box();

    const auto [above, span] = choose_band(midline, letter, rules.tight);
    const float row_step = span / rules.height;
    const float step = rules.tight ? row_step : row_step / stretch_for(line, strip.words, span);
    float x = box.left - kEndMargin * span;
    for (const Box& word : strip.words) {
        const bool last = &word == &strip.words.back();
        x = std::max(x, word.left - 0.5f * kWidestGap * span);
        for (; x < word.right + (last ? kEndMargin : 0.5f * kWidestGap) * span; x += step) strip.columns.push_back(x);
    }

    std::vector<float> xs, tops;
    for (float column : strip.columns) {
        xs.push_back(column - box.left);
        tops.push_back(midline.at(column) + above - box.top);
    }
    strip.ink = Image(static_cast<int>(xs.size()), rules.height);
    store_at_full_contrast(resample(OwnInk(line, darkness, box), xs, tops, step, row_step, rules.height), strip.ink);
    return strip;
}

}  // namespace inkgrade
