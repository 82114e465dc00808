#include "threshold.h"

#include <utility>

namespace inkgrade {
namespace {

constexpr int kCell = 8;
constexpr float kWhitePaper = 245, kDimmestPaper = 90;
constexpr int kGainBits = 6;

// Without __restrict every byte store might alias the other rows, and no loop here would vectorise.
using Bytes = const std::uint8_t* __restrict;
using Words = const std::uint16_t* __restrict;

// One grey level for each cell.
struct Grid {
    int width, height;
    std::vector<std::uint8_t> cells;

    Grid(int width, int height) : width(width), height(height), cells(static_cast<std::size_t>(width) * height) {}
    std::uint8_t* row(int y) { return &cells[static_cast<std::size_t>(y) * width]; }
    const std::uint8_t* row(int y) const { return &cells[static_cast<std::size_t>(std::clamp(y, 0, height - 1)) * width]; }
};

INKGRADE_VECTORISED Grid cell_means(ImageView grey) {
    Grid means((grey.width + kCell - 1) / kCell, (grey.height + kCell - 1) / kCell);
    std::vector<std::uint16_t> column_sums(means.width * kCell);
    std::uint16_t* __restrict sums = column_sums.data();
    const int width = grey.width, cells = means.width;
    for (int band = 0; band < means.height; ++band) {
        std::fill(sums, sums + width, 0);
        for (int y = band * kCell; y < (band + 1) * kCell; y += 2) {
            Bytes one = grey.row(std::min(y, grey.height - 1)), two = grey.row(std::min(y + 1, grey.height - 1));
            for (int x = 0; x < width; ++x) sums[x] += one[x] + two[x];
        }
        std::fill(sums + width, sums + cells * kCell, sums[width - 1]);
        std::uint8_t* __restrict out = means.row(band);
        for (int cell = 0; cell < cells; ++cell) {
            std::uint16_t sum = kCell * kCell / 2;
            for (int x = 0; x < kCell; ++x) sum += sums[cell * kCell + x];
            out[cell] = sum / (kCell * kCell);
        }
    }
    return means;
}

// Folds the square of cells around each one. Borders are replicated.
template <typename Total, typename Fold, typename Finish>
Grid over_window(const Grid& grid, int radius, Fold fold, Finish finish) {
    Grid result(grid.width, grid.height);
    const int width = grid.width;
    std::vector<Total> padded(width + 2 * radius), folded(width);
    Total* __restrict columns = padded.data() + radius;
    Total* __restrict totals = folded.data();
    for (int y = 0; y < grid.height; ++y) {
        std::copy_n(grid.row(y - radius), width, columns);
        for (int offset = 1 - radius; offset <= radius; ++offset) {
            Bytes row = grid.row(y + offset);
            for (int x = 0; x < width; ++x) columns[x] = fold(columns[x], row[x]);
        }
        std::fill_n(columns - radius, radius, columns[0]);
        std::fill_n(columns + width, radius, columns[width - 1]);
        std::copy_n(columns - radius, width, totals);
        for (int offset = 1 - radius; offset <= radius; ++offset)
            for (int x = 0; x < width; ++x) totals[x] = fold(totals[x], columns[x + offset]);
        std::transform(totals, totals + width, result.row(y), finish);
    }
    return result;
}

// The paper's level, and the brightest cell nearby, which says how well it is lit.
std::pair<Grid, Grid> paper_and_light(const Grid& means, int radius, bool framed) {
    const float per_cell = 1.0f / ((2 * radius + 1) * (2 * radius + 1));
    Grid paper = over_window<int>(
        means, radius, [](int one, int two) { return one + two; },
        [=](int sum) { return static_cast<std::uint8_t>(sum * per_cell + 0.5f); });

    // A closing. Black beyond the edges lets a narrow band there count as a wide one.
    const int frame = framed ? radius - 1 : 0;
    Grid surrounded(means.width + 2 * frame, means.height + 2 * frame);
    for (int y = 0; y < means.height; ++y) std::copy_n(means.row(y), means.width, surrounded.row(y + frame) + frame);
    using Level = std::uint8_t;
    const auto same = [](Level level) { return level; };
    const Grid brightest = over_window<Level>(surrounded, radius, [](Level a, Level b) { return std::max(a, b); }, same);
    // One cell more, for the cells that the dark area's edge runs through.
    const Grid closed = over_window<Level>(brightest, radius + 1, [](Level a, Level b) { return std::min(a, b); }, same);

    Grid light(means.width, means.height);
    for (int y = 0; y < means.height; ++y) {
        std::transform(paper.row(y), paper.row(y) + means.width, closed.row(y + frame) + frame, paper.row(y),
                       [](Level a, Level b) { return std::min(a, b); });
        std::copy_n(brightest.row(y + frame) + frame, means.width, light.row(y));
    }
    return {std::move(paper), std::move(light)};
}

// Sixteen times the level at each pixel, between the cells' middles. `out` has a spare cell at each end.
INKGRADE_VECTORISED void interpolate(Bytes cells, int count, std::uint16_t* __restrict out) {
    static constexpr std::uint16_t kShares[kCell] = {1, 3, 5, 7, 9, 11, 13, 15};
    for (int cell = -1; cell < count; ++cell) {
        const std::uint16_t left = cells[std::max(cell, 0)], rise = cells[std::min(cell + 1, count - 1)] - left;
#pragma GCC unroll 1
        for (int x = 0; x < kCell; ++x) out[cell * kCell + kCell / 2 + x] = 16 * left + rise * kShares[x];
    }
}

struct RowLevels {
    const std::uint16_t *upper, *lower, *gains;
    std::uint16_t lower_share;  // of 16
};

// `blur` has a spare place at each end.
INKGRADE_VECTORISED void threshold_row(Bytes above, Bytes here, Bytes below, int width, RowLevels levels,
                                       std::uint8_t offset, std::uint16_t* __restrict blur,
                                       std::uint8_t* __restrict contrast, std::uint8_t* __restrict darkness) {
    for (int x = 0; x < width; ++x) blur[x] = above[x] + 2 * here[x] + below[x];
    blur[-1] = blur[0];
    blur[width] = blur[width - 1];
    Words upper = levels.upper, lower = levels.lower, gains = levels.gains;
    const std::uint16_t lower_share = levels.lower_share, upper_share = 16 - lower_share;
    for (int x = 0; x < width; ++x) {
        const std::uint16_t paper = static_cast<std::uint16_t>(upper[x] * upper_share + lower[x] * lower_share + 128) >> 8;
        const auto depth = [&](std::uint16_t level) {
            const std::uint16_t scaled = static_cast<std::uint16_t>(std::max(paper, level) - level) * gains[x];
            return static_cast<std::uint8_t>(std::min<std::int16_t>(scaled >> kGainBits, 255));
        };
        const std::uint8_t blurred = depth(static_cast<std::uint16_t>(blur[x - 1] + 2 * blur[x] + blur[x + 1] + 8) >> 4);
        contrast[x] = blurred > offset ? blurred : 0;
        darkness[x] = depth(here[x]);
    }
}

}  // namespace

void threshold_ink(ImageView grey, ThresholdRules rules, Ink& ink) {
    ink.contrast.reshape(grey.width, grey.height);
    ink.darkness.reshape(grey.width, grey.height);
    const int radius = std::clamp(rules.window / (2 * kCell), 2, 15);
    const auto [paper, light] = paper_and_light(cell_means(grey), radius, rules.framed);
    std::uint16_t gain_for[256];
    for (int level = 0; level < 256; ++level)
        gain_for[level] = (1 << kGainBits) * kWhitePaper / std::clamp<float>(level, kDimmestPaper, kWhitePaper);

    std::vector<std::uint16_t> upper((paper.width + 2) * kCell), lower(upper), gains(upper), blur(upper);
    interpolate(paper.row(0), paper.width, &lower[kCell]);
    const auto row_at = [&](int y) { return grey.row(std::clamp(y, 0, grey.height - 1)); };
    for (int y = 0; y < grey.height; ++y) {
        const int phase = (y + kCell / 2) % kCell;
        if (phase == 0 || y == 0) {
            std::swap(upper, lower);
            interpolate(paper.row((y + kCell / 2) / kCell), paper.width, &lower[kCell]);
        }
        if (y % kCell == 0) {
            const std::uint8_t* lit = light.row(y / kCell);
            for (int cell = 0; cell < light.width; ++cell) std::fill_n(&gains[cell * kCell], kCell, gain_for[lit[cell]]);
        }
        const RowLevels levels{&upper[kCell], &lower[kCell], gains.data(), static_cast<std::uint16_t>(2 * phase + 1)};
        threshold_row(row_at(y - 1), row_at(y), row_at(y + 1), grey.width, levels, static_cast<std::uint8_t>(rules.offset),
                      &blur[1], ink.contrast.row(y), ink.darkness.row(y));
    }
}

}  // namespace inkgrade
