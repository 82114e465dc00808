// CTC prefix beam search.
#pragma once

#include <vector>

#include "language_model.h"

namespace inkgrade {

struct LogProbs {
    const float* values;
    int frames, classes;

    const float* row(int frame) const { return values + static_cast<std::size_t>(frame) * classes; }
};

struct SearchRules {
    int blank, space;
    const LanguageModel* language_model;  // may be null
    float weight, bonus;
    int beam;
    const bool* follows;  // [a * classes + b]: may b follow a?
};

// For each class read, the frame where it peaks and the recognizer's own probability there.
struct Reading {
    std::vector<int> classes, frames;
    std::vector<float> probabilities;
};

// A line starts as if after a space.
Reading beam_search(LogProbs log_probs, const SearchRules& rules);

// All the texts that the same search ends with, best first.
std::vector<std::vector<int>> best_texts(LogProbs log_probs, const SearchRules& rules);

}  // namespace inkgrade
