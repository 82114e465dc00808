#include "ridges.h"

#include <cmath>

namespace inkgrade {
namespace {

// In letter heights.
constexpr float kCellWidth = 0.5f, kCellHeight = 0.2f;
constexpr float kSmearAlong = 1.8f, kSmearAcross = 0.42f;
constexpr float kCoreReach = 0.35f;
constexpr float kTallestLetter = 2.2f;
constexpr std::size_t kSlopeSamples = 3000;

// A circle or a box round a number or a letter, from the ends of its rows.
bool is_enclosure(const Contour& contour, float letter) {
    const Box& box = contour.box;
    const float width = box.width(), height = box.height();
    if (height > 5 * letter || width > 1.6f * height || height > 1.6f * width) return false;
    std::vector<Box> rows(box.height());
    for (const Run& run : contour.runs) rows[run.y - box.top].include(run.box());
    int full = 0;
    for (int y = 0; y < box.height(); ++y) {
        const float from_middle = 2 * (y + 0.5f) / height - 1;
        full += rows[y].right > 0 && rows[y].width() > 0.75f * width * std::sqrt(1 - from_middle * from_middle);
    }
    return full > 0.9f * height;
}

// A letter's ink counts as nearer to its middle than it is. Otherwise the foot of one capital and the
// head of the one below would raise a ridge between their rows.
struct Squeeze {
    float centre, share;

    Squeeze(const Contour& contour, float letter) : centre(contour.centre_y()), share(1) {
        const float height = contour.box.height() / letter;
        if (height >= kTallestLetter) share = is_enclosure(contour, letter) ? 0.25f : 1;
        else if (height > 0.7f && contour.box.width() < 2 * contour.box.height()) share = 0.5f;
    }
    float operator()(int y) const { return centre + share * (y - centre); }
};

INKGRADE_VECTORISED std::vector<float> smear(const std::vector<float>& values, float sigma, std::size_t stride) {
    const int radius = static_cast<int>(2.5f * sigma);
    std::vector<float> weights, result(values.size());
    for (int offset = -radius; offset <= radius; ++offset) weights.push_back(std::exp(-0.5f * offset * offset / (sigma * sigma)));
    const auto size = static_cast<std::ptrdiff_t>(values.size());
    const float* __restrict from = values.data();
    float* __restrict to = result.data();
    constexpr std::ptrdiff_t kBlock = 1024;  // stays in the nearest cache through all the taps
    for (std::ptrdiff_t block = 0; block < size; block += kBlock) {
        for (int offset = -radius; offset <= radius; ++offset) {
            const float weight = weights[offset + radius];
            const std::ptrdiff_t shift = offset * static_cast<std::ptrdiff_t>(stride);
            const std::ptrdiff_t end = std::min({block + kBlock, size, size - shift});
            for (std::ptrdiff_t at = std::max(block, -shift); at < end; ++at) to[at] += weight * from[at + shift];
        }
    }
    return result;
}

// A coarse grid over the page, sheared so that the lines lie level.
class RidgeMap {
public:
    struct Cell {
        int ridge = -1;
        bool core = false;  // close to the crest, where letters' bodies are
    };

    RidgeMap(const Writing& writing, float slope)
        : slope_(slope), per_column_(1 / (kCellWidth * writing.letter)), per_row_(1 / (kCellHeight * writing.letter)) {
        for (const Contour& contour : writing.contours) page_.include(contour.box);
        margin_ = std::abs(slope) * page_.width() + 2 / per_row_;
        columns_ = static_cast<int>(page_.width() * per_column_) + 1;
        rows_ = static_cast<int>((page_.height() + 2 * margin_) * per_row_) + 1;
        std::vector<float> density(static_cast<std::size_t>(columns_) * rows_);
        for (const Contour& contour : writing.contours) {
            const Squeeze squeeze(contour, writing.letter);
            for (const Run& run : contour.runs)
                for (int x = run.left; x < run.right; x += kPiece) {
                    const int length = std::min(kPiece, run.right - x);
                    density[index(x + 0.5f * (length - 1), squeeze(run.y))] += length;
                }
        }
        trace(smear(smear(density, kSmearAcross / kCellHeight, 1), kSmearAlong / kCellWidth, rows_));
    }

    const Cell& at(float x, float y) const { return cells_[index(x, y)]; }
    int ridges() const { return ridges_; }

private:
    static constexpr int kPiece = 8;

    std::size_t index(float x, float y) const {
        x -= page_.left;
        const int row = static_cast<int>((y - page_.top - slope_ * x + margin_) * per_row_);
        return static_cast<std::size_t>(static_cast<int>(x * per_column_)) * rows_ + row;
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

    float slope_, per_column_, per_row_, margin_;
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
    std::size_t runs = 0, seen = 0;
    for (const Contour& contour : writing.contours) runs += contour.runs.size();
    const std::size_t skip = std::max<std::size_t>(3, runs / kSlopeSamples);
    struct Sample {
        float x, y, ink;  // in bins
    };
    std::vector<Sample> samples;
    for (const Contour& contour : writing.contours) {
        for (; seen < contour.runs.size(); seen += skip) {
            const Run& run = contour.runs[seen];
            samples.push_back({(run.middle() - page.left) / bin, (run.y - page.top + margin) / bin,
                               std::min<float>(run.length(), writing.letter)});
        }
        seen -= contour.runs.size();
    }
    for (int step = -21; step <= 21; ++step) {
        const float slope = 0.01f * step;
        std::fill(rows.begin(), rows.end(), 0.0f);
        for (const Sample& sample : samples) rows[static_cast<int>(sample.y - slope * sample.x)] += sample.ink;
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
        int ridge, area = 0, core = 0;
        Contour piece = {};
    };
    const RidgeMap map(writing, slope);
    std::vector<std::vector<Contour>> groups(map.ridges());
    std::vector<Share> shares;
    const auto share_of = [&](int ridge) -> Share& {
        for (auto share = shares.rbegin(); share != shares.rend(); ++share)
            if (share->ridge == ridge) return *share;
        return shares.emplace_back(Share{ridge});
    };
    for (Contour& contour : writing.contours) {
        const Squeeze squeeze(contour, writing.letter);
        shares.clear();
        for (const Run& run : contour.runs) {
            const auto& cell = map.at(run.middle(), squeeze(run.y));
            Share& share = share_of(cell.ridge);
            share.area += run.length();
            share.core += cell.core * run.length();
        }
        const int main = std::max_element(shares.begin(), shares.end(), [](const Share& one, const Share& other) {
                             return one.area + 2 * one.core < other.area + 2 * other.core;
                         })->ridge;
        if (shares.size() == 1 || squeeze.share < 1 || contour.box.height() < kTallestLetter * writing.letter) {
            groups[main].push_back(std::move(contour));
            continue;
        }
        // A tail that dips into the next line leaves less ink on its crest than one letter would.
        const float one_letter = 1.5f * writing.letter * writing.pen;
        for (const Run& run : contour.runs) {
            Share& share = share_of(map.at(run.middle(), run.y).ridge);
            (share.core > one_letter ? share : share_of(main)).piece.add(run);
        }
        for (Share& share : shares) {
            share.piece.peak = contour.peak;
            if (share.piece.area) groups[share.ridge].push_back(std::move(share.piece));
        }
    }
    return groups;
}

}  // namespace inkgrade
