#include "marks.h"

#include <cmath>

namespace inkgrade {
namespace {

// In letter heights.
constexpr float kMarkReach = 1.25f;
constexpr float kPeerReach = 0.8f;  // two rows of a list are not each other's marks
constexpr float kTailReach = 2.6f;
constexpr float kOffTheLine = 0.6f, kSettlingReach = 0.8f;
constexpr std::size_t kMostSamples = 48;

int gap_between(const Box& one, const Box& other) {
    return std::max({one.left - other.right, other.left - one.right, one.top - other.bottom, other.top - one.bottom, 0});
}

// The distance between two contours' ink, from a sample of their runs, or `limit` if that is less.
float gap_between(const Contour& one, const Contour& other, float limit) {
    if (gap_between(one.box, other.box) >= limit) return limit;
    float squared = limit * limit;
    for (std::size_t at = 0; at < one.runs.size(); at += one.runs.size() / kMostSamples + 1) {
        const Run& run = one.runs[at];
        for (std::size_t to = 0; to < other.runs.size(); to += other.runs.size() / (8 * kMostSamples) + 1) {
            const Run& near = other.runs[to];
            const float x = std::max({run.left - near.right, near.left - run.right, 0}), y = run.y - near.y;
            squared = std::min(squared, x * x + y * y);
        }
    }
    return std::sqrt(squared);
}

bool touches(const Fragment& mark, const Fragment& host, float limit) {
    for (const Contour& part : mark.contours)
        for (const Contour& contour : host.contours)
            if (gap_between(part, contour, limit) < limit) return true;
    return false;
}

float reach_of(const Fragment& mark, const Fragment& host, const Hand& hand, bool whole) {
    const float letter = hand.letter;
    if (whole && 5 * mark.area < host.area) {
        // Subscripts and tails hang further from a line than signs stand above it.
        const bool hangs = mark.level_near(mark.box.middle(), hand) > host.level_near(mark.box.middle(), hand);
        const bool is_label = mark.box.left < host.box.left + letter && mark.tallest > 0.8f * letter;
        const bool narrow = mark.box.width() < (hangs ? 3.5f : 2.0f) * letter;
        if (narrow && !is_label && touches(mark, host, (hangs ? 0.5f : 0.3f) * letter)) return kTailReach;
    }
    if (mark.box.right > host.box.right + letter) return 0;
    if (mark.is_slight(hand)) return 1.3f * kMarkReach;
    const bool peer = mark.area > 0.4f * host.area && mark.tallest > 0.7f * letter && (!whole || mark.box.width() > 1.3f * letter);
    return peer ? kPeerReach : kMarkReach;
}

}  // namespace

void absorb_marks(std::vector<Fragment>& fragments, const Hand& hand, bool whole) {
    std::stable_sort(fragments.begin(), fragments.end(),
                     [](const Fragment& one, const Fragment& other) { return one.area < other.area; });
    const float slack = hand.letter;
    for (auto mark = fragments.begin(); mark != fragments.end(); ++mark) {
        const float x = mark->box.middle(), level = mark->level_near(x, hand);
        Fragment* nearest = nullptr;
        float distance = kTailReach;
        for (auto host = mark + 1; host != fragments.end(); ++host) {
            if (mark->box.left < host->box.left - slack || mark->box.right > host->box.right + 2 * slack) continue;
            if (mark->box.top > host->box.bottom + 2 * slack || mark->box.bottom < host->box.top - 2 * slack) continue;
            const float apart = std::abs(host->level_near(x, hand) - level) / hand.letter;
            if (apart < distance && apart < reach_of(*mark, *host, hand, whole)) nearest = &*host, distance = apart;
        }
        if (nearest) nearest->take(*mark);
    }
    drop_empty(fragments);
}

void settle_marks(std::vector<Fragment>& lines, const Hand& hand) {
    const float reach = kSettlingReach * hand.letter;
    const auto offset = [&](const Contour& contour, const Fragment& line) {
        return std::abs(hand.level_of(contour) - line.level_near(contour.box.middle(), hand));
    };
    // Mostly the gap to the line's nearest letter, and a little the distance from its middle.
    const auto cost = [&](const Contour& mark, const Fragment& line) {
        float gap = reach;
        for (const Contour& contour : line.contours) {
            if (&contour == &mark || gap_between(mark.box, contour.box) >= gap) continue;
            if (contour.area > mark.area || offset(contour, line) < kOffTheLine * hand.letter) gap = gap_between(mark, contour, gap);
        }
        // A mark as heavy as a small letter is a subscript more often than a vowel sign.
        const bool above = hand.level_of(mark) < line.level_near(mark.box.middle(), hand);
        const bool heavy = mark.area > 1.5f * hand.letter * hand.pen;
        return gap + (above && heavy ? 0.55f : 0.3f) * offset(mark, line);
    };
    std::vector<std::vector<Fragment*>> homes;
    for (Fragment& line : lines) {
        homes.emplace_back(line.contours.size(), &line);
        for (std::size_t at = 0; at < line.contours.size(); ++at) {
            const Contour& mark = line.contours[at];
            if (mark.box.height() > 1.5f * hand.letter || mark.box.width() > 2 * hand.letter) continue;
            float least = -1;
            for (Fragment& other : lines) {
                if (&other == &line || gap_between(mark.box, other.box) > 0.5f * hand.letter) continue;
                if (least < 0 && offset(mark, line) < kOffTheLine * hand.letter) break;
                if (least < 0) least = cost(mark, line);
                const float there = cost(mark, other);
                if (there < least) least = there, homes.back()[at] = &other;
            }
        }
    }
    std::vector<Fragment> settled(lines.size());
    for (std::size_t line = 0; line < lines.size(); ++line)
        for (std::size_t at = 0; at < homes[line].size(); ++at)
            settled[homes[line][at] - lines.data()].add(std::move(lines[line].contours[at]));
    lines = std::move(settled);
    drop_empty(lines);
}

}  // namespace inkgrade
