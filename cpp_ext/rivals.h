// The texts that a piece of writing may be instead of an expected word.
#pragma once

#include <vector>

#include "likelihood.h"

namespace inkgrade {

struct Rival {
    Text text;
    double likelihood;  // its log, less the word's
    int edits;          // Levenshtein's distance from the word
    int origin;         // its place among the generated ones, or -1
};

// The word itself, and then each other text once, if it is less than `margin` nats behind: the `generated` ones, the
// `readings`, and the word with any one of a reading's departures from it, since a near miss may be misread too.
std::vector<Rival> find_rivals(LogProbs probabilities, int blank, const Text& word, const std::vector<Text>& generated,
                               const std::vector<Text>& readings, double margin);

}  // namespace inkgrade
