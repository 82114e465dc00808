#include "segment.h"

#include <cmath>

#include "ridges.h"
#include "ruling.h"

namespace inkgrade {
namespace {

constexpr int kThresholdOffset = 9;

// A hand-drawn margin breaks up where the pen skipped, and each scrap would read as a 1.
void drop_rule_scraps(Writing& writing, const std::vector<Rule>& rules) {
    const auto is_scrap = [&](const Contour& contour) {
        const Box& box = contour.box;
        if (box.width() > 2 * writing.pen + 1 + box.height() / 20) return false;
        return std::any_of(rules.begin(), rules.end(), [&](const Rule& rule) {
            const bool near = box.bottom > rule.start - 8 * writing.letter && box.top < rule.end + 8 * writing.letter;
            return near && std::abs(rule.across(box.top) - 0.5f * (box.left + box.right)) < 1.5f * writing.pen + 1;
        });
    };
    erase_if(writing.contours, is_scrap);
}

// Leaves out dirt and borders in the margins, and scraps of the lines above and below.
void keep_main_line(Writing& writing, int image_height) {
    TextLine& line = writing.contours;
    const auto is_border = [&](const Contour& contour) {
        return contour.box.height() > 2.2f * writing.letter && contour.box.height() > 10 * contour.box.width();
    };
    if (!std::all_of(line.begin(), line.end(), is_border)) erase_if(line, is_border);
    for (int round = 0; round < 2; ++round) {
        const Midline midline(line, 2 * writing.letter, 0);
        Box body;
        for (const Contour& contour : line)
            if (contour.box.height() > 0.5f * writing.letter) body.include(contour.box);
        const auto is_stray = [&](const Contour& contour) {
            const Box& box = contour.box;
            const float middle = midline.at(0.5f * (box.left + box.right));
            const float distance = std::max(box.top - middle, middle - box.bottom) / writing.letter;
            const bool cut_off = box.top == 0 || box.bottom == image_height;
            const bool aside = box.right + 1.5f * writing.letter < body.left || box.left - 1.5f * writing.letter > body.right;
            return aside || distance > (cut_off ? 0.8f : 1.4f);
        };
        if (std::all_of(line.begin(), line.end(), is_stray)) return;
        erase_if(line, is_stray);
    }
}

}  // namespace

std::vector<Strip> segment_page(ImageView grey, StripRules rules) {
    // Sizes follow the image, since a scan's stated resolution cannot be trusted.
    const int side = std::max({grey.width, grey.height, 1200});
    const int thickest_rule = side / 220;
    Ink ink = threshold_ink(grey, std::min(side / 40, 255) | 1, kThresholdOffset);
    erase_level_rules(ink, side / 11, thickest_rule);
    const std::vector<Rule> dividers = erase_upright_rules(ink, side / 13, thickest_rule);

    Writing writing = find_writing(ink.contrast.view(), side / 200.0f);
    drop_rule_scraps(writing, dividers);
    if (writing.contours.empty()) return {};
    const float letter = writing.letter, slope = estimate_slope(writing);
    std::vector<Strip> strips;
    for (TextLine& line : group_lines(std::move(writing), slope, dividers))
        strips.push_back(cut_strip(std::move(line), ink.darkness.view(), letter, slope, rules));
    return strips;
}

std::vector<Strip> segment_line(ImageView grey, StripRules rules) {
    Ink ink = threshold_ink(grey, std::clamp(grey.height * 2 / 3, 31, 151) | 1, kThresholdOffset);
    erase_level_rules(ink, std::max(grey.width / 3, grey.height), std::clamp(grey.height / 14, 5, 24));
    Writing writing = find_writing(ink.contrast.view(), 6);
    if (writing.contours.empty()) return {};
    keep_main_line(writing, grey.height);
    return {cut_strip(std::move(writing.contours), ink.darkness.view(), writing.letter, 0, rules)};
}

}  // namespace inkgrade
