#include "ridges.h"

#include <cmath>
#include <map>

namespace inkgrade {
namespace {

// In letter heights.
constexpr float kCellWidth = 0.5f, kCellHeight = 0.2f;
constexpr float kSmearAlong = 1.8f, kSmearAcross = 0.42f;
constexpr float kCoreReach = 0.35f;

// A coarse grid over the page, sheared so that the lines lie level.
class RidgeMap {
public:
    struct Cell {
        int ridge = -1;
        bool core = false;  // close to the crest, where letters' bodies are
    };

    RidgeMap(const Writing& writing, float slope)
        : slope_(slope), cell_width_(kCellWidth * writing.letter), cell_height_(kCellHeight * writing.letter) {
        for (const Contour& contour : writing.contours) page_.include(contour.box);
        margin_ = std::abs(slope) * page_.width() + 2 * cell_height_;
        columns_ = static_cast<int>(page_.width() / cell_width_) + 1;
        rows_ = static_cast<int>((page_.height() + 2 * margin_) / cell_height_) + 1;
        std::vector<float> density(static_cast<std::size_t>(columns_) * rows_);
        for (const Contour& contour : writing.contours)
            for (const Run& run : contour.runs)
                for (int x = run.left; x < run.right; ++x) density[index(x, run.y)] += 1;
        trace(smear(smear(density, kSmearAcross / kCellHeight, 1), kSmearAlong / kCellWidth, rows_));
    }

    const Cell& at(const Run& run) const { return cells_[index(run.middle(), run.y)]; }
    int ridges() const { return ridges_; }

private:
    std::size_t index(float x, float y) const {
        x -= page_.left;
        const auto row = static_cast<std::size_t>((y - page_.top - slope_ * x + margin_) / cell_height_);
        return static_cast<std::size_t>(x / cell_width_) * rows_ + row;
    }

    static std::vector<float> smear(const std::vector<float>& values, float sigma, std::ptrdiff_t stride) {
        std::vector<float> result(values.size());
        const auto size = static_cast<std::ptrdiff_t>(values.size());
        const int radius = static_cast<int>(2.5f * sigma);
        for (int offset = -radius; offset <= radius; ++offset) {
            const float weight = std::exp(-0.5f * offset * offset / (sigma * sigma));
            const std::ptrdiff_t shift = offset * stride, end = std::min(size, size - shift);
            for (std::ptrdiff_t at = std::max<std::ptrdiff_t>(0, -shift); at < end; ++at)
                result[at] += weight * values[at + shift];
        }
        return result;
    }

    // Each crest takes the slopes down to the valleys on both sides, and continues the crest beside it.
    void trace(const std::vector<float>& density) {
        cells_.resize(density.size());
        std::vector<int> previous(rows_, -1), current(rows_);
        for (int column = 0; column < columns_; ++column) {
            const float* values = &density[static_cast<std::size_t>(column) * rows_];
            Cell* cells = &cells_[static_cast<std::size_t>(column) * rows_];
            std::fill(current.begin(), current.end(), -1);
            for (int row = 0; row < rows_;) {
                const int start = row;
                while (row + 1 < rows_ && values[row + 1] >= values[row]) ++row;
                const int crest = row++;
                while (row < rows_ && values[row] < values[row - 1]) ++row;
                int ridge = -1;
                for (int near : {crest, crest - 1, crest + 1})
                    if (ridge < 0 && near >= 0 && near < rows_) std::swap(ridge, previous[near]);
                current[crest] = ridge < 0 ? ridges_++ : ridge;
                for (int at = start; at < row; ++at)
                    cells[at] = {current[crest], std::abs(at - crest) * kCellHeight <= kCoreReach};
            }
            std::swap(previous, current);
        }
    }

    float slope_, cell_width_, cell_height_, margin_;
    Box page_;
    int columns_, rows_, ridges_ = 0;
    std::vector<Cell> cells_;
};

}  // namespace

float estimate_slope(const Writing& writing) {
    Box page;
    for (const Contour& contour : writing.contours) page.include(contour.box);
    const float bin = writing.letter / 3, margin = 0.25f * page.width() + bin;
    std::vector<float> rows(static_cast<std::size_t>((page.height() + 2 * margin) / bin) + 2);
    float best_slope = 0, best_sharpness = 0;
    for (int step = -21; step <= 21; ++step) {
        const float slope = 0.01f * step;
        std::fill(rows.begin(), rows.end(), 0.0f);
        for (const Contour& contour : writing.contours) {
            for (std::size_t at = 0; at < contour.runs.size(); at += 3) {
                const Run& run = contour.runs[at];
                const float y = run.y - page.top - slope * (run.middle() - page.left) + margin;
                rows[static_cast<std::size_t>(y / bin)] += run.length();
            }
        }
        float sharpness = 0;
        for (float ink : rows) sharpness += ink * ink;
        // A column of single letters lines up at many slopes; level is the likeliest.
        sharpness *= 1 - 0.6f * std::abs(slope);
        if (sharpness > best_sharpness) best_slope = slope, best_sharpness = sharpness;
    }
    return best_slope;
}

std::vector<std::vector<Contour>> group_by_ridge(Writing writing, float slope) {
    struct Share {
        int area = 0;
        int core = 0;
    };
    const RidgeMap map(writing, slope);
    std::vector<std::vector<Contour>> groups(map.ridges());
    for (Contour& contour : writing.contours) {
        std::map<int, Share> shares;
        for (const Run& run : contour.runs) {
            const auto& cell = map.at(run);
            shares[cell.ridge].area += run.length();
            shares[cell.ridge].core += cell.core * run.length();
        }
        const int main = std::max_element(shares.begin(), shares.end(), [](const auto& one, const auto& other) {
                             return one.second.area + 2 * one.second.core < other.second.area + 2 * other.second.core;
                         })->first;
        if (shares.size() == 1 || contour.box.height() < 2.2f * writing.letter) {
            groups[main].push_back(std::move(contour));
            continue;
        }
        // A tail that dips into the next line leaves less ink on its crest than one letter would.
        const float one_letter = 1.5f * writing.letter * writing.pen;
        std::map<int, Contour> pieces;
        for (const Run& run : contour.runs) {
            const int ridge = map.at(run).ridge;
            pieces[shares[ridge].core > one_letter ? ridge : main].add(run);
        }
        for (auto& [ridge, piece] : pieces) groups[ridge].push_back(std::move(piece));
    }
    return groups;
}

}  // namespace inkgrade
