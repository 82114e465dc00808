#include "crop.h"

#include <utility>

#include "strip.h"

namespace inkgrade {
namespace {

constexpr int kPlain = 3, kBlack = 60;  // grey levels

struct Range {
    int low = 255, high = 0;

    void include(int level) { low = std::min(low, level), high = std::max(high, level); }
    bool is_plain() const { return high - low <= kPlain || high < kBlack; }
};

// The first that is not plain, and one past the last.
std::pair<int, int> varied(const std::vector<Range>& ranges) {
    int first = 0, end = static_cast<int>(ranges.size());
    while (first < end && ranges[first].is_plain()) ++first;
    while (first < end && ranges[end - 1].is_plain()) --end;
    return {first, end};
}

}  // namespace

Box without_padding(ImageView grey) {
    const Box whole{0, 0, grey.width, grey.height};
    std::vector<Range> rows(grey.height), columns(grey.width);
    for (int y = 0; y < grey.height; ++y)
        for (int x = 0; x < grey.width; ++x) rows[y].include(grey.row(y)[x]), columns[x].include(grey.row(y)[x]);
    const auto [top, bottom] = varied(rows);
    const auto [left, right] = varied(columns);
    if (top == bottom || left == right) return whole;

    // A picture pasted on padding has an edge of its own. Ink on clean paper has none, and keeps a margin.
    const Range padding = top > 0 ? rows[0] : left > 0 ? columns[0] : bottom < grey.height ? rows.back() : columns.back();
    if (!padding.is_plain()) return whole;
    int unlike = 0;
    for (int x = left; x < right; ++x)
        for (int y : {top, bottom - 1}) unlike += grey.row(y)[x] < padding.low || grey.row(y)[x] > padding.high;
    const bool pasted = unlike > right - left && right - left > bottom - top;
    const int margin = pasted || padding.high < kBlack ? 0 : std::max((bottom - top) / 2, 16);
    return {std::max(left - margin, 0), std::max(top - margin, 0), std::min(right + margin, grey.width),
            std::min(bottom + margin, grey.height)};
}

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

}  // namespace inkgrade
