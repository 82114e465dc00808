#include "lines.h"

#include <cmath>
#include <stdexcept>
#include <string>
#include <tuple>

#include "marks.h"
#include "order.h"
#include "ridges.h"

namespace inkgrade {
namespace {

// In letter heights.
constexpr float kFragmentGap = 2.0f;  // a ridge can wander to another line across a wider gap
constexpr float kNearGap = 5.0f, kAnswerGap = 6.5f;
constexpr float kColumnGap = 9.0f;
constexpr float kLabelWidth = 4.5f;  // a question number or a bullet
constexpr float kLabelGap = 16.0f;
constexpr float kBulletGap = 3.5f, kDustGap = 1.5f;
constexpr float kLevelTolerance = 0.85f;
constexpr std::size_t kMostFragments = 5000, kMostLines = 1000;

class Layout {
public:
    Layout(Writing writing, float slope, const std::vector<Rule>& dividers)
        : hand_{writing.letter, writing.pen, slope}, strong_(writing.strong), dividers_(dividers) {
        for (auto& group : group_by_ridge(std::move(writing), slope)) {
            std::stable_sort(group.begin(), group.end(),
                             [](const Contour& one, const Contour& other) { return one.box.left < other.box.left; });
            int right = INT_MIN;
            for (Contour& contour : group) {
                const int left = contour.box.left;
                if (left - kFragmentGap * hand_.letter > right || divided(right, left, contour.box.top))
                    fragments_.emplace_back();
                right = std::max(right, contour.box.right);
                fragments_.back().add(std::move(contour));
            }
        }
        if (fragments_.size() > kMostFragments) throw std::length_error("its marks form no lines");
    }

    std::vector<TextLine> lines() && {
        absorb_marks(fragments_, hand_, false);
        chain(false);
        chain(true);
        absorb_marks(fragments_, hand_, true);
        chain(true);  // a tail may have stood between two halves of a line
        erase_if(fragments_, [&](const Fragment& line) { return is_dirt(line); });
        if (fragments_.size() > kMostLines) throw std::length_error("more than " + std::to_string(kMostLines) + " lines");
        settle_marks(fragments_, hand_);
        return in_reading_order(std::move(fragments_), hand_, dividers_);
    }

private:
    // Links fragments end to end, the surest links first. What is left after the near and level links
    // gets a second round that is `generous`.
    void chain(bool generous) {
        const int count = static_cast<int>(fragments_.size());
        std::vector<float> starts, ends;
        for (const Fragment& fragment : fragments_) {
            starts.push_back(fragment.level_near(fragment.box.left, hand_));
            ends.push_back(fragment.level_near(fragment.box.right, hand_));
        }
        std::vector<std::tuple<float, int, int>> links;
        for (int from = 0; from < count; ++from) {
            for (int to = 0; to < count; ++to) {
                const float step = std::abs(ends[from] - starts[to]);
                if (step > 3 * hand_.letter) continue;
                const Fragment &left = fragments_[from], &right = fragments_[to];
                if (left.box.left >= right.box.left || left.box.right >= right.box.right) continue;
                const float unit = unit_for(left, right), gap = (right.box.left - left.box.right) / unit;
                if (gap < -3 || gap > (generous ? kLabelGap : kNearGap)) continue;
                if (may_link(left, right, gap, step / unit, generous))
                    links.emplace_back(std::abs(gap) * unit + 4 * step, from, to);
            }
        }
        std::sort(links.begin(), links.end());
        std::vector<int> next(count, -1);
        std::vector<bool> follows(count);
        for (const auto& [cost, from, to] : links)
            if (next[from] < 0 && !follows[to]) next[from] = to, follows[to] = true;
        for (int first = 0; first < count; ++first)
            if (!follows[first])
                for (int at = next[first]; at >= 0; at = next[at]) fragments_[first].take(fragments_[at]);
        drop_empty(fragments_);
    }

    // Numbers and choices are often written far larger than the sentences on the same page.
    float unit_for(const Fragment& left, const Fragment& right) const {
        const bool short_ones = left.box.width() < 3 * left.tallest && right.box.width() < 3 * right.tallest;
        return std::clamp(short_ones ? 0.7f * std::min(left.tallest, right.tallest) : 0, hand_.letter, 2 * hand_.letter);
    }

    // `gap` and `step` are in that unit.
    bool may_link(const Fragment& left, const Fragment& right, float gap, float step, bool generous) const {
        const float unit = unit_for(left, right), left_width = left.box.width() / unit, right_width = right.box.width() / unit;
        const bool label = left_width < kLabelWidth;
        if (left.is_slight(hand_) || right.is_slight(hand_)) {
            const Fragment& slight = left.is_slight(hand_) ? left : right;
            const bool bullet = slight.area > 3 * hand_.pen * hand_.pen && !is_faint(slight);
            return gap <= (bullet ? kBulletGap : kDustGap) && step <= kLevelTolerance + (gap > 0 ? 0.35f : 0);
        }
        if (gap > (label ? kLabelGap : kColumnGap)) return false;
        if (!label && divided(left.box.right, right.box.left, right.box.top)) return false;
        // A number with its choice is a whole answer, and what stands far to its right is the next column.
        const bool answered = left_width > 2.2f && left_width < 8 && right_width > 1.8f;
        if (answered && gap > (right_width < 8 ? kNearGap : left_width > 3.2f ? kAnswerGap : kColumnGap)) return false;
        // A faint letter belongs to a number close by; further off it is dirt.
        if (generous && gap > 3 && (is_dirt(left) || is_dirt(right))) return false;
        float tolerance = kLevelTolerance + (gap > 0 && label ? 0.35f : 0);
        if (generous && gap > -0.3f && (gap < 3 || (label && !answered))) tolerance += 0.45f;
        return step <= tolerance;
    }

    bool is_faint(const Fragment& fragment) const {
        return std::all_of(fragment.contours.begin(), fragment.contours.end(),
                           [&](const Contour& contour) { return contour.peak < strong_; });
    }

    // Faint writing comes in numbers; a faint mark or two on their own are show-through or a crease.
    bool is_dirt(const Fragment& line) const {
        const bool tiny = std::max(line.box.width(), line.box.height()) < 0.7f * hand_.letter;
        return tiny || line.is_slight(hand_) || (is_faint(line) && line.area < 3 * hand_.letter * hand_.pen);
    }

    bool divided(int left, int right, int y) const {
        return std::any_of(dividers_.begin(), dividers_.end(), [&](const Rule& rule) {
            const float x = rule.across(y);
            return rule.start <= y && y < rule.end && left <= x && x <= right && right - 0.7f * hand_.letter > left;
        });
    }

    Hand hand_;
    int strong_;
    const std::vector<Rule>& dividers_;
    std::vector<Fragment> fragments_;
};

}  // namespace

std::vector<TextLine> group_lines(Writing writing, float slope, const std::vector<Rule>& dividers) {
    return Layout(std::move(writing), slope, dividers).lines();
}

}  // namespace inkgrade
