#include "scraps.h"

#include <cmath>

namespace inkgrade {
namespace {

constexpr float kRuleReach = 8;  // letter heights beyond a rule's end

// `start` and `end` are along the rules, and `middle` is across them.
bool continues_a_rule(const std::vector<Rule>& rules, int start, int end, float middle, float tolerance, float letter) {
    return std::any_of(rules.begin(), rules.end(), [&](const Rule& rule) {
        const bool near = end > rule.start - kRuleReach * letter && start < rule.end + kRuleReach * letter;
        return near && std::abs(rule.across(0.5f * (start + end)) - middle) < tolerance;
    });
}

// A hand-drawn rule breaks up where the pen skipped, and each scrap would read as a 1 or a dash.
bool is_rule_scrap(const Contour& contour, const Writing& writing, const Ruling& ruling) {
    const Box& box = contour.box;
    const float letter = writing.letter, thin = 2 * writing.pen + 1, close = 1.5f * writing.pen + 1;
    const bool stroke = box.width() <= thin + box.height() / 20;
    const bool blot = box.width() <= 2 * thin && box.height() < 0.5f * letter;
    const bool pole = box.height() > std::max(letter, 10.0f * box.width());
    if (stroke || blot || pole)
        if (continues_a_rule(ruling.upright, box.top, box.bottom, box.middle(), pole ? 3 * close : close, letter)) return true;
    // Full stops sit on a rule too, and so do the feet of letters.
    const bool flat = box.height() <= thin + std::min(box.width() / 20.0f, 0.2f * letter) &&
                      box.width() > std::max(3.0f * box.height(), 0.8f * letter);
    return flat && continues_a_rule(ruling.level, box.left, box.right, contour.centre_y(), close, letter);
}

// The edge of the paper, or of the lid behind it.
bool is_border(const Contour& contour, int width, int height) {
    const Box& box = contour.box;
    const int side = std::max({width, height, 1200}), band = side / 60;
    if (box.left > 0 && box.top > 0 && box.right < width && box.bottom < height) return false;
    if (std::min(width, height) < 12 * band) return false;
    const int length = std::max(box.width(), box.height());
    int flush = 0;
    for (const Run& run : contour.runs)
        flush += run.y == 0 || run.y == height - 1 ? run.length() : run.left == 0 || run.right == width;
    // The tip of a dark wedge, where it grows too narrow for the threshold to know it.
    if (flush > 0.8f * length && length > 2.5f * std::min(box.width(), box.height())) return true;
    if (length < side / 14) return false;
    int inside = 0;
    for (const Run& run : contour.runs)
        if (run.y >= band && run.y < height - band)
            inside += std::max(0, std::min(run.right, width - band) - std::max(run.left, band));
    // Writing that the edge cuts through is many strokes across, and a border is one.
    const bool solid = contour.runs.size() < 3.0f * box.height();
    return inside < 0.1f * contour.area && solid;
}

}  // namespace

void drop_scraps(Writing& writing, const Ruling& ruling, int width, int height) {
    erase_if(writing.contours, [&](const Contour& contour) {
        return is_rule_scrap(contour, writing, ruling) || is_border(contour, width, height);
    });
}

}  // namespace inkgrade
