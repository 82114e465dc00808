#include "ruling.h"

#include <cmath>

namespace inkgrade {
namespace {

constexpr int kSeedSpacing = 40;
constexpr float kSteepestSlope = 0.25f;

// The page with its axes named for the rule, so that one tracer serves both directions.
struct Plane {
    std::uint8_t *contrast, *darkness;
    bool upright;
    int length, breadth;
    std::size_t along_stride, across_stride;

    Plane(Ink& ink, bool upright)
        : contrast(ink.contrast.row(0)), darkness(ink.darkness.row(0)), upright(upright),
          length(upright ? ink.contrast.height : ink.contrast.width),
          breadth(upright ? ink.contrast.width : ink.contrast.height),
          along_stride(upright ? breadth : 1), across_stride(upright ? 1 : length) {}

    std::size_t index(int along, int across) const { return along * along_stride + across * across_stride; }
    int at(int along, int across) const {
        return static_cast<unsigned>(across) < static_cast<unsigned>(breadth) ? contrast[index(along, across)] : 0;
    }
};

// A cut across a stroke; `first` and `last` are both inked.
struct Section {
    int along;
    int first;
    int last;

    int thickness() const { return last - first + 1; }
    float middle() const { return 0.5f * (first + last); }
};

Section section_at(const Plane& plane, int along, int across, int reach) {
    Section section{along, across, across};
    while (across - section.first < reach && plane.at(along, section.first - 1)) --section.first;
    while (section.last - across < reach && plane.at(along, section.last + 1)) ++section.last;
    return section;
}

// Follows the stroke one way with an alpha-beta filter, coasting through writing and small breaks.
void follow(const Plane& plane, Section seed, int step, int thickest, float& slope,
            std::vector<Section>& bare) {
    float position = seed.middle(), thickness = static_cast<float>(seed.thickness());
    int breaks = 0, unseen = 0;
    for (int along = seed.along + step; along >= 0 && along < plane.length; along += step) {
        position += slope * step;
        const int nearest = floor_of(position + 0.5f), seen = static_cast<int>(bare.size());
        int across = nearest;
        if (!plane.at(along, across)) across = plane.at(along, nearest - 1) ? nearest - 1 : nearest + 1;
        if (plane.at(along, across)) {
            const Section section = section_at(plane, along, across, thickest);
            const float error = section.middle() - position;
            if (section.thickness() <= std::min<float>(thickest, thickness + 1.6f) && std::abs(error) < 1.4f) {
                const float memory = static_cast<float>(std::min(seen + 6, 48));
                position += error * 4 / memory;
                slope += step * error * 6 / (memory * memory);
                thickness += 0.08f * (section.thickness() - thickness);
                if (std::abs(slope) > kSteepestSlope) return;
                bare.push_back(section);
                breaks = unseen = 0;
                continue;
            }
        } else if (++breaks > std::min(1 + seen / 6, 4 * thickest)) {
            return;
        }
        if (++unseen > std::min(4 + seen, 16 * thickest)) return;
    }
}

bool inked_beside(const Plane& plane, const Section& section, int side, int reach) {
    const int edge = side < 0 ? section.first : section.last;
    for (int distance = 2; distance <= reach; ++distance)
        if (plane.at(section.along, edge + side * distance)) return true;
    return false;
}

// A strike has letters on both sides for much of its length; a rule runs on into blank paper.
bool strikes_words(const Plane& plane, const std::vector<Section>& bare, int thickest) {
    int through = 0, clear = 0, longest_clear = 0;
    for (const Section& section : bare) {
        const bool above = inked_beside(plane, section, -1, 2 * thickest);
        const bool below = inked_beside(plane, section, 1, 2 * thickest);
        through += above && below;
        clear = above || below ? 0 : clear + 1;
        longest_clear = std::max(longest_clear, clear);
    }
    return through > 0.12 * bare.size() && longest_clear < 10 * thickest;
}

int weight_of(const Plane& plane, const Section& section) {
    int weight = 0;
    for (int across = section.first; across <= section.last; ++across) weight += plane.at(section.along, across);
    return weight;
}

void erase(const Plane& plane, const std::vector<Section>& bare) {
    std::vector<int> weights;
    for (const Section& section : bare) weights.push_back(weight_of(plane, section));
    const auto usual = weights.begin() + weights.size() * 3 / 5;
    std::nth_element(weights.begin(), usual, weights.end());
    for (const Section& section : bare) {
        // A pen stroke that runs along a faint rule is no thicker than the rule, but it is darker.
        if (!plane.upright && weight_of(plane, section) > 1.5f * *usual + 30) continue;
        const int last = std::min(section.last + 1, plane.breadth - 1);
        for (int across = std::max(section.first - 1, 0); across <= last; ++across) {
            const std::size_t index = plane.index(section.along, across);
            plane.contrast[index] = plane.darkness[index] = 0;
        }
    }
}

std::vector<Rule> erase_rules(const Plane& plane, int shortest, int thickest) {
    std::vector<Rule> rules;
    std::vector<Section> bare;
    // Seeds that an earlier trace went through would only repeat it.
    Image traced(plane.breadth, plane.length / kSeedSpacing + 1);
    for (int along = 0; along < plane.length; along += kSeedSpacing) {
        for (int across = 0; across < plane.breadth; ++across) {
            if (!plane.at(along, across)) continue;
            const Section seed = section_at(plane, along, across, plane.breadth);
            across = seed.last;
            if (seed.thickness() > thickest || traced.row(along / kSeedSpacing)[seed.first]) continue;

            float slope = 0;
            bare.assign(1, seed);
            follow(plane, seed, 1, thickest, slope, bare);
            std::reverse(bare.begin(), bare.end());
            follow(plane, seed, -1, thickest, slope, bare);
            const Section &end = bare.front(), &start = bare.back();
            const int length = end.along - start.along + 1;
            if (length < shortest) continue;
            for (const Section& section : bare)
                if (section.along % kSeedSpacing == 0) traced.row(section.along / kSeedSpacing)[section.first] = 1;
            if (bare.size() < (plane.upright ? 0.6 : 0.4) * length) continue;
            if (!plane.upright && strikes_words(plane, bare, thickest)) continue;
            erase(plane, bare);
            rules.push_back({start.along, end.along + 1, start.middle(), end.middle()});
        }
    }
    return rules;
}

}  // namespace

std::vector<Rule> erase_level_rules(Ink& ink, int shortest, int thickest) {
    return erase_rules({ink, false}, shortest, thickest);
}

std::vector<Rule> erase_upright_rules(Ink& ink, int shortest, int thickest) {
    return erase_rules({ink, true}, shortest, thickest);
}

}  // namespace inkgrade
