#include "segment.h"

#include <cmath>
#include <stdexcept>

#include "crop.h"
#include "quantile.h"
#include "ridges.h"
#include "scraps.h"
#include "slashes.h"

namespace inkgrade {
namespace {

constexpr int kThresholdOffset = 9;
// All of a page's strips end to end, in strip heights. A dense printed page comes to about 800.
constexpr std::size_t kLongestWriting = 4000;

// Fresh memory for every page would cost more in page faults than the threshold does in arithmetic.
Ink& scratch() {
    thread_local Ink ink;
    return ink;
}

// How far the paper is turned. Its rules tell best, since a hand may slope on a straight page.
float skew_of(const Ruling& ruling, int side, float writing_slope) {
    Weighted slopes;
    for (const Rule& rule : ruling.level) slopes.emplace_back(rule.slope(), rule.end - rule.start);
    for (const Rule& rule : ruling.upright) slopes.emplace_back(-rule.slope(), rule.end - rule.start);
    float length = 0;
    for (const auto& slope : slopes) length += slope.second;
    return length > 0.5f * side ? quantile(std::move(slopes), 0.5f) : writing_slope;
}

}  // namespace

PageLines segment_page(ImageView grey, StripRules rules) {
    // Sizes follow the image, since a scan's stated resolution cannot be trusted.
    const int side = std::max({grey.width, grey.height, 1200});
    const int thickest_rule = side / 220;
    Ink& ink = scratch();
    threshold_ink(grey, {side / 40, kThresholdOffset, true}, ink);
    const Ruling ruling{erase_level_rules(ink, side / 11, thickest_rule), erase_upright_rules(ink, side / 13, thickest_rule)};

    Writing writing = find_writing(ink.contrast.view(), side / 200.0f, side / 55.0f);
    drop_scraps(writing, ruling, grey.width, grey.height);
    if (writing.contours.empty()) return {};
    const float letter = writing.letter, slope = estimate_slope(writing);
    PageLines page{{}, skew_of(ruling, side, slope)};
    const std::vector<Slash> slashes = find_slashes(writing, slope);
    std::size_t length = 0;
    for (TextLine& line : group_lines(std::move(writing), slope, ruling.upright)) {
        const bool crossed_out = is_crossed_out(line, slashes, letter, slope);
        page.strips.push_back(cut_strip(std::move(line), ink.darkness.view(), letter, slope, rules));
        page.strips.back().crossed_out = crossed_out;
        length += page.strips.back().columns.size();
        if (length > kLongestWriting * rules.height) throw std::length_error("its marks would fill several pages");
    }
    return page;
}

std::vector<Strip> segment_line(ImageView padded, StripRules rules) {
    const Box kept = without_padding(padded);
    Image cropped(kept.width(), kept.height());
    for (int y = 0; y < cropped.height; ++y) std::copy_n(padded.row(kept.top + y) + kept.left, cropped.width, cropped.row(y));
    const ImageView grey = cropped.view();
    Ink& ink = scratch();
    threshold_ink(grey, {std::min(grey.height * 2 / 3, 151), kThresholdOffset, false}, ink);
    erase_level_rules(ink, std::max(grey.width / 3, grey.height), std::clamp(grey.height / 14, 5, 24));
    Writing writing = find_writing(ink.contrast.view(), 6, 6);
    if (writing.contours.empty()) return {};
    keep_main_line(writing, grey.height);
    Strip strip = cut_strip(std::move(writing.contours), ink.darkness.view(), writing.letter, 0, rules);
    for (float& x : strip.columns) x += kept.left;
    for (Box& word : strip.words) word = {word.left + kept.left, word.top + kept.top, word.right + kept.left, word.bottom + kept.top};
    for (auto& [x, y] : strip.polygon) x += kept.left, y += kept.top;
    return {std::move(strip)};
}

}  // namespace inkgrade
