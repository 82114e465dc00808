#include "slashes.h"

#include <cmath>

namespace inkgrade {
namespace {

// In letter heights. No letter has a straight stroke as long, even where it touches one on the next line.
constexpr float kLeastLength = 8, kLeastHeight = 3;
constexpr float kBandWidth = 0.15f;
constexpr float kLongestRun = 3;  // wider ink is a blot or a picture
// In degrees from the writing. Steeper strokes are margins and the sides of tables.
constexpr float kFlattest = 9, kSteepest = 76, kAngleStep = 1.5f;
constexpr float kRadiansInDegree = 3.14159265f / 180;
constexpr std::size_t kMostSlashes = 2000;
constexpr std::size_t kLeastContours = 3;  // a slash over blank paper is itself cut into lines

// Cuts the contour into narrow bands at that angle, and finds where a band has ink row after row.
void follow(const Contour& contour, float angle, float letter, std::vector<Slash>& slashes) {
    const Box& box = contour.box;
    const float sine = std::abs(std::sin(angle)), x_per_row = 1 / std::tan(angle);
    const float least_rows = letter * std::max(kLeastHeight, kLeastLength * sine);
    if (box.height() < least_rows || box.width() < least_rows * std::abs(x_per_row)) return;
    const float band = kBandWidth * letter / sine, drift = x_per_row * box.height();
    const float origin = box.left - std::max(drift, 0.0f);
    struct Stretch {
        int top = 0, bottom = -1;
    };
    std::vector<Stretch> stretches(static_cast<std::size_t>((box.width() + std::abs(drift)) / band) + 2);
    const auto close = [&](std::size_t at) {
        const auto [top, bottom] = stretches[at];
        if (bottom - top >= least_rows && slashes.size() < kMostSlashes)
            slashes.push_back({top, bottom, origin + (at + 0.5f) * band + x_per_row * (top - box.top), x_per_row});
    };
    for (const Run& run : contour.runs) {
        if (run.length() > kLongestRun * letter) continue;
        const float start = origin + x_per_row * (run.y - box.top);
        const auto band_of = [&](int x) { return std::min<std::size_t>(std::max(x - start, 0.0f) / band, stretches.size() - 1); };
        for (std::size_t at = band_of(run.left), last = band_of(run.right); at <= last; ++at) {
            // A few rows may be missing, where the stroke meets a rule or a letter's bar.
            if (stretches[at].bottom < 0 || run.y - stretches[at].bottom > 0.15f * letter) close(at), stretches[at].top = run.y;
            stretches[at].bottom = run.y + 1;
        }
    }
    for (std::size_t at = 0; at < stretches.size(); ++at) close(at);
}

}  // namespace

std::vector<Slash> find_slashes(const Writing& writing, float slope) {
    std::vector<Slash> slashes;
    for (const Contour& contour : writing.contours) {
        if (contour.box.height() < kLeastHeight * writing.letter) continue;
        for (float degrees = kFlattest; degrees < kSteepest; degrees += kAngleStep)
            for (float way : {-kRadiansInDegree, kRadiansInDegree}) {
                const float angle = std::atan(slope) + way * degrees;
                if (std::abs(angle) > 0.5f * kFlattest * kRadiansInDegree) follow(contour, angle, writing.letter, slashes);
            }
    }
    return slashes;
}

bool is_crossed_out(const TextLine& line, const std::vector<Slash>& slashes, float letter, float slope) {
    if (slashes.empty() || line.size() < kLeastContours) return false;
    const Midline midline(line, letter, slope);
    return std::any_of(slashes.begin(), slashes.end(), [&](const Slash& slash) {
        const auto [left, right] = std::minmax({slash.x(slash.top), slash.x(slash.bottom)});
        const float from = std::max<float>(left, midline.box().left), to = std::min<float>(right, midline.box().right);
        const auto below = [&](float x) { return slash.top + (x - slash.x_at_top) / slash.x_per_row > midline.at(x); };
        return from < to && below(from) != below(to);
    });
}

}  // namespace inkgrade
