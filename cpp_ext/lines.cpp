#include "lines.h"

#include <cmath>
#include <stdexcept>
#include <tuple>

#include "ridges.h"

namespace inkgrade {
namespace {

// In letter heights.
constexpr float kFragmentGap = 2.0f;  // a ridge can wander to another line across a wider gap
constexpr float kColumnGap = 9.0f;
constexpr float kLabelWidth = 4.5f;  // a question number or a bullet
constexpr float kLabelGap = 16.0f;
constexpr float kBulletGap = 3.5f;
constexpr float kLevelTolerance = 0.85f;
constexpr float kMarkReach = 1.25f;
constexpr std::size_t kMostFragments = 5000;

// Part or all of a line. Levels are heights on the page with its slope taken out.
struct Fragment {
    struct Mass {
        float x, level, area;
    };
    TextLine contours;
    std::vector<Mass> masses;
    Box box;
    float area = 0;
    int tallest = 0;

    void add(Contour contour, float slope) {
        double y = 0;
        for (const Run& run : contour.runs) y += static_cast<double>(run.y) * run.length();
        const float x = 0.5f * (contour.box.left + contour.box.right);
        masses.push_back({x, static_cast<float>(y / contour.area) - slope * x, static_cast<float>(contour.area)});
        box.include(contour.box);
        area += contour.area;
        tallest = std::max(tallest, contour.box.height());
        contours.push_back(std::move(contour));
    }

    void take(Fragment& other, float slope) {
        for (Contour& contour : other.contours) add(std::move(contour), slope);
        other = {};
    }

    float level_near(float x, float reach) const {
        float sum = 0, total = 0;
        for (const Mass& mass : masses) {
            const float distance = (mass.x - x) / reach, squared = 1 + distance * distance;
            const float weight = mass.area / (squared * squared);
            sum += weight * mass.level;
            total += weight;
        }
        return sum / total;
    }

    float middle() const { return 0.5f * (box.left + box.right); }
};

class Layout {
public:
    Layout(Writing writing, float slope, const std::vector<Rule>& dividers)
        : letter_(writing.letter), slope_(slope), dividers_(dividers) {
        for (auto& group : group_by_ridge(std::move(writing), slope)) {
            std::stable_sort(group.begin(), group.end(),
                             [](const Contour& one, const Contour& other) { return one.box.left < other.box.left; });
            int right = INT_MIN;
            for (Contour& contour : group) {
                const int left = contour.box.left;
                if (left - kFragmentGap * letter_ > right || divided(right, left, contour.box.top))
                    fragments_.emplace_back();
                right = std::max(right, contour.box.right);
                fragments_.back().add(std::move(contour), slope);
            }
        }
        if (fragments_.size() > kMostFragments) throw std::length_error("its marks form no lines");
    }

    // Dots, Telugu's vowel signs and subscript consonants can raise a low ridge of their own.
    void absorb_marks() {
        std::stable_sort(fragments_.begin(), fragments_.end(),
                         [](const Fragment& one, const Fragment& other) { return one.area < other.area; });
        for (auto mark = fragments_.begin(); mark != fragments_.end(); ++mark) {
            const float level = level_at(*mark, mark->middle());
            Fragment* nearest = nullptr;
            float distance = (is_slight(*mark) ? 1.3f : 1.0f) * kMarkReach * letter_;
            for (auto host = mark + 1; host != fragments_.end(); ++host) {
                const float slack = letter_;
                if (mark->box.left < host->box.left - slack || mark->box.right > host->box.right + slack) continue;
                if (mark->box.top > host->box.bottom + 2 * slack || mark->box.bottom < host->box.top - 2 * slack) continue;
                const float apart = std::abs(level_at(*host, mark->middle()) - level);
                if (apart < distance) nearest = &*host, distance = apart;
            }
            if (nearest) nearest->take(*mark, slope_);
        }
        erase_if(fragments_, [](const Fragment& fragment) { return fragment.contours.empty(); });
    }

    // Links fragments end to end, the surest links first.
    void chain() {
        const int count = static_cast<int>(fragments_.size());
        std::vector<float> starts, ends;
        for (const Fragment& fragment : fragments_) {
            starts.push_back(level_at(fragment, fragment.box.left));
            ends.push_back(level_at(fragment, fragment.box.right));
        }
        std::vector<std::tuple<float, int, int>> links;
        for (int from = 0; from < count; ++from) {
            for (int to = 0; to < count; ++to) {
                const Fragment &left = fragments_[from], &right = fragments_[to];
                if (left.box.left >= right.box.left || left.box.right >= right.box.right) continue;
                const float gap = (right.box.left - left.box.right) / letter_;
                const float step = std::abs(ends[from] - starts[to]) / letter_;
                const bool label = left.box.width() < kLabelWidth * letter_;
                const bool dust = is_slight(left) || is_slight(right);
                if (gap < -3 || gap > (dust ? kBulletGap : label ? kLabelGap : kColumnGap)) continue;
                if (step > kLevelTolerance + (gap > 0 && (label || dust) ? 0.35f : 0)) continue;
                if (!label && divided(left.box.right, right.box.left, right.box.top) && !is_slight(right)) continue;
                links.emplace_back(std::abs(gap) + 4 * step, from, to);
            }
        }
        std::sort(links.begin(), links.end());
        std::vector<int> next(count, -1);
        std::vector<bool> follows(count);
        for (const auto& [cost, from, to] : links)
            if (next[from] < 0 && !follows[to]) next[from] = to, follows[to] = true;
        for (int first = 0; first < count; ++first)
            if (!follows[first])
                for (int at = next[first]; at >= 0; at = next[at]) fragments_[first].take(fragments_[at], slope_);
        erase_if(fragments_, [](const Fragment& fragment) { return fragment.contours.empty(); });
    }

    // Top to bottom, and left to right along a row; rows that share a gutter are read column by column.
    std::vector<TextLine> in_reading_order() {
        erase_if(fragments_, [&](const Fragment& fragment) { return is_slight(fragment); });
        std::vector<TextLine> lines;
        const std::vector<Row> rows = find_rows();
        for (std::size_t first = 0; first < rows.size();) {
            const auto [gutter, end] = find_columns(rows, first);
            for (bool right_side : {false, true})
                for (std::size_t at = first; at < end; ++at)
                    for (Fragment* fragment : rows[at])
                        if ((fragment->box.left >= gutter) == right_side) lines.push_back(std::move(fragment->contours));
            first = end;
        }
        return lines;
    }

private:
    using Row = std::vector<Fragment*>;

    float level_at(const Fragment& fragment, float x) const { return fragment.level_near(x, 4 * letter_); }
    bool is_slight(const Fragment& fragment) const { return fragment.tallest < 0.5f * letter_; }

    bool divided(int left, int right, int y) const {
        return std::any_of(dividers_.begin(), dividers_.end(), [&](const Rule& rule) {
            const float x = rule.across(y);
            return rule.start <= y && y < rule.end && left <= x && x <= right && right - 0.7f * letter_ > left;
        });
    }

    std::vector<Row> find_rows() {
        std::vector<std::pair<float, Fragment*>> levels;
        // A sloping line belongs where it starts.
        for (Fragment& fragment : fragments_) levels.emplace_back(level_at(fragment, fragment.box.left), &fragment);
        std::sort(levels.begin(), levels.end());
        std::vector<Row> rows;
        float row_level = 0;
        for (const auto& [level, fragment] : levels) {
            if (rows.empty() || level - row_level > 1.2f * letter_) rows.emplace_back(), row_level = level;
            rows.back().push_back(fragment);
        }
        for (Row& row : rows)
            std::stable_sort(row.begin(), row.end(),
                             [](const Fragment* one, const Fragment* other) { return one->box.left < other->box.left; });
        return rows;
    }

    // The gutter that opens in row `first`, and the row after the last one that it divides.
    std::pair<int, std::size_t> find_columns(const std::vector<Row>& rows, std::size_t first) const {
        const Row& top = rows[first];
        if (top.size() < 2 || top[0]->box.width() < 1.5f * letter_) return {INT_MAX, first + 1};
        int left = top[0]->box.right, right = top[1]->box.left;
        std::size_t end = first + 1;
        for (std::size_t at = first + 1; at < rows.size(); ++at) {
            bool on_the_right = false;
            int new_left = left, new_right = right;
            for (const Fragment* fragment : rows[at]) {
                if (fragment->box.left > left) new_right = std::min(new_right, fragment->box.left), on_the_right = true;
                else new_left = std::max(new_left, fragment->box.right);
            }
            if (new_left >= new_right) break;
            left = new_left, right = new_right;
            if (on_the_right) end = at + 1;
        }
        return {right, end};
    }

    float letter_, slope_;
    const std::vector<Rule>& dividers_;
    std::vector<Fragment> fragments_;
};

}  // namespace

std::vector<TextLine> group_lines(Writing writing, float slope, const std::vector<Rule>& dividers) {
    Layout layout(std::move(writing), slope, dividers);
    layout.absorb_marks();
    layout.chain();
    layout.absorb_marks();
    return layout.in_reading_order();
}

}  // namespace inkgrade
