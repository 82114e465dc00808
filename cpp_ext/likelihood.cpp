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

// Odd states are the text's tokens, and even ones the blanks around them. Each frame is rescaled to sum to one,
// which needs one logarithm a frame instead of one a state.
double text_likelihood(const float* probabilities, int frames, int classes, int blank, const std::vector<int>& text) {
    const int states = 2 * static_cast<int>(text.size()) + 1;
    std::vector<double> shares(states);
    shares[0] = 1;
    double log_scale = 0, scale = 1;
    for (int frame = 0; frame < frames; ++frame) {
        const float* row = probabilities + static_cast<std::size_t>(frame) * classes;
        double total = 0;
        for (int state = states - 1; state >= 0; --state) {
            double arriving = shares[state] + (state ? shares[state - 1] : 0);
            if (state % 2 && state > 1 && text[state / 2] != text[state / 2 - 1]) arriving += shares[state - 2];
            total += shares[state] = arriving * scale * row[state % 2 ? text[state / 2] : blank];
        }
        if (!(total > 0)) return -INFINITY;
        log_scale += std::log(total);
        scale = 1 / total;
    }
    return log_scale + std::log((shares[states - 1] + (states > 1 ? shares[states - 2] : 0)) * scale);
}

}  // namespace inkgrade
