// The recognizer's probabilities kept sparsely, and the CTC likelihood of a text under them.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "beam_search.h"

namespace inkgrade {

using Text = std::vector<int>;  // of classes

// One likely class of one frame. Frames follow each other without a header, so runs of them can be cut and joined.
struct Entry {
    std::uint16_t token;
    std::uint16_t cost;  // minus the log probability, in 1/1024ths; the top bit marks a frame's first entry
};

struct SparseFrames {
    std::vector<Entry> entries;
    std::vector<int> starts;  // of each frame, and then the end
};

SparseFrames keep_likely(LogProbs log_probs);

// Probabilities, frames by classes. Class c is added to class `fold[c]`, and what was not kept gets a small floor.
// Throws std::invalid_argument for entries that are not frames of this alphabet.
std::vector<float> expand(const std::vector<Entry>& entries, const std::vector<int>& fold);

// The log of the sum over all alignments; minus infinity where the text is too long for the frames. A text that is
// well below `least` may be given up early, with minus infinity too. These are probabilities, not their logs.
double text_likelihood(LogProbs probabilities, int blank, const Text& text, double least = -INFINITY);

}  // namespace inkgrade
