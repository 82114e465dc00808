#include "likelihood.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace inkgrade {
namespace {

constexpr float kLeastKept = -12, kStepsPerNat = 1024;
constexpr float kFloor = 1e-6f;
constexpr std::size_t kMostKept = 20;
constexpr std::uint16_t kFirst = 1 << 15;

}  // namespace

SparseFrames keep_likely(LogProbs log_probs) {
    SparseFrames sparse{{}, {0}};
    std::vector<int> kept;
    for (int frame = 0; frame < log_probs.frames; ++frame) {
        const float* row = log_probs.row(frame);
        kept.clear();
        for (int token = 0; token < log_probs.classes; ++token)
            if (row[token] > kLeastKept) kept.push_back(token);
        if (kept.empty()) kept.push_back(0);
        if (kept.size() > kMostKept) {
            std::nth_element(kept.begin(), kept.begin() + kMostKept, kept.end(),
                             [&](int a, int b) { return row[a] > row[b]; });
            kept.resize(kMostKept);
        }
        for (int token : kept) {
            const float cost = -std::clamp(row[token], kLeastKept, 0.0f) * kStepsPerNat + 0.5f;
            sparse.entries.push_back({static_cast<std::uint16_t>(token), static_cast<std::uint16_t>(cost)});
        }
        sparse.entries[sparse.starts.back()].cost |= kFirst;
        sparse.starts.push_back(static_cast<int>(sparse.entries.size()));
    }
    return sparse;
}

std::vector<float> expand(const std::vector<Entry>& entries, const std::vector<int>& fold) {
    const std::size_t classes = fold.size();
    const auto frames = std::count_if(entries.begin(), entries.end(), [](Entry one) { return one.cost & kFirst; });
    std::vector<float> probabilities(frames * classes, kFloor);
    std::size_t row_end = 0;
    for (const Entry entry : entries) {
        if (entry.cost & kFirst) row_end += classes;
        if (!row_end || entry.token >= classes) throw std::invalid_argument("the frames are damaged");
        probabilities[row_end - classes + fold[entry.token]] += std::exp(-(entry.cost & ~kFirst) / kStepsPerNat);
    }
    return probabilities;
}

// `tokens[i]` is the share of the alignments that are at the text's token i, and `gaps[i]` at the blank before it.
double text_likelihood(LogProbs probabilities, int blank, const Text& text, double least) {
    constexpr double kRescaleBelow = 1e-30;
    // Rounding and the floor let a frame's probabilities sum to a little more than one.
    constexpr double kMostGainPerFrame = 0.01;
    const int length = static_cast<int>(text.size());
    std::vector<double> shares(2 * length + 1);
    double *gaps = shares.data(), *tokens = gaps + length + 1;
    gaps[0] = 1;
    const double hopeless = least - kMostGainPerFrame * probabilities.frames;
    double log_scale = 0, give_up = std::exp(hopeless);
    for (int frame = 0; frame < probabilities.frames; ++frame) {
        const float* row = probabilities.row(frame);
        const double pause = row[blank];
        double total = 0, before = 0;
        for (int at = 0, last = -1; at < length; last = text[at++]) {
            const double gap = gaps[at], token = tokens[at];
            gaps[at] = (gap + before) * pause;
            tokens[at] = (token + gap + (text[at] != last ? before : 0)) * row[text[at]];
            total += gaps[at] + tokens[at];
            before = token;
        }
        total += gaps[length] = (gaps[length] + before) * pause;
        if (!(total > give_up)) return -INFINITY;
        if (total < kRescaleBelow || total > 1 / kRescaleBelow) {
            for (double& share : shares) share /= total;
            log_scale += std::log(total);
            give_up = std::exp(hopeless - log_scale);
        }
    }
    return log_scale + std::log(gaps[length] + (length ? tokens[length - 1] : 0));
}

}  // namespace inkgrade
