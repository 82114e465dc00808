// Part or all of a line, while lines are being put together.
#pragma once

#include "contours.h"

namespace inkgrade {

using TextLine = std::vector<Contour>;

// The page's measures. A level is a height on the page with its slope taken out.
struct Hand {
    float letter, pen, slope;

    float level_of(const Contour& contour) const { return contour.centre_y() - slope * contour.box.middle(); }
};

struct Fragment {
    TextLine contours;
    Box box;
    float area = 0;
    int tallest = 0;

    void add(Contour contour) {
        box.include(contour.box);
        area += contour.area;
        tallest = std::max(tallest, contour.box.height());
        contours.push_back(std::move(contour));
    }

    void take(Fragment& other) {
        for (Contour& contour : other.contours) add(std::move(contour));
        other = {};
    }

    float level_near(float x, const Hand& hand) const {
        float sum = 0, total = 0;
        for (const Contour& contour : contours) {
            const float distance = (contour.box.middle() - x) / (4 * hand.letter), squared = 1 + distance * distance;
            const float weight = contour.area / (squared * squared);
            sum += weight * hand.level_of(contour);
            total += weight;
        }
        return sum / total;
    }

    // Dots, dashes and dust, but not a small letter beside a large circled number.
    bool is_slight(const Hand& hand) const {
        return tallest < std::clamp(5.5f * hand.pen, 0.3f * hand.letter, 0.5f * hand.letter);
    }
};

inline void drop_empty(std::vector<Fragment>& fragments) {
    erase_if(fragments, [](const Fragment& fragment) { return fragment.contours.empty(); });
}

}  // namespace inkgrade
