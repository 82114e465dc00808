#include "beam_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace inkgrade {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();
// Most frames have one or two classes this near their best, which is what makes the search fast.
constexpr float kMargin = 7;
constexpr std::size_t kMostCandidates = 10;

double log_add(double a, double b) {
    if (a < b) std::swap(a, b);
    return b == kNever ? a : a + std::log1p(std::exp(b - a));
}

// Prefixes form a tree, so that two ways to one text meet at one index.
struct Prefix {
    int parent, token;
    LanguageModel::History history;
    double prior;
    int first_child = -1, sibling = -1;
    int frame = -1, place = -1;  // when it was last proposed, and where among the proposals
};

struct Hypothesis {
    int prefix;
    double after_blank = kNever, after_token = kNever, score = kNever;
};

int child_of(std::vector<Prefix>& tree, int parent, int token, const SearchRules& rules) {
    const Prefix from = tree[parent];
    for (int child = from.first_child; child >= 0; child = tree[child].sibling)
        if (tree[child].token == token) return child;
    double prior = from.prior + rules.bonus;
    if (rules.language_model) prior += rules.weight * rules.language_model->log_probability(from.history, token);
    tree.push_back({parent, token, LanguageModel::extend(from.history, token), prior, -1, from.first_child});
    return tree[parent].first_child = static_cast<int>(tree.size()) - 1;
}

void find_candidates(const float* row, int classes, int blank, std::vector<int>& candidates) {
    const float least = *std::max_element(row, row + classes) - kMargin;
    candidates.clear();
    for (int token = 0; token < classes; ++token)
        if (row[token] > least && token != blank) candidates.push_back(token);
    if (candidates.size() <= kMostCandidates) return;
    std::partial_sort(candidates.begin(), candidates.begin() + kMostCandidates, candidates.end(),
                      [&](int a, int b) { return row[a] > row[b]; });
    candidates.resize(kMostCandidates);
}

// The search sums over alignments, so the likeliest single one is found afterwards (Viterbi).
// Odd states are the text's tokens, and even ones the blanks around them.
Reading align(LogProbs log_probs, int blank, const std::vector<int>& text) {
    Reading reading{text, std::vector<int>(text.size()), std::vector<float>(text.size())};
    if (text.empty()) return reading;
    const int states = 2 * static_cast<int>(text.size()) + 1;
    std::vector<double> scores(states, kNever);
    scores[0] = 0;
    std::vector<std::vector<std::uint8_t>> steps(log_probs.frames, std::vector<std::uint8_t>(states));
    for (int frame = 0; frame < log_probs.frames; ++frame) {
        for (int state = states - 1; state >= 0; --state) {
            const bool may_skip = state % 2 && state > 1 && text[state / 2] != text[state / 2 - 1];
            std::uint8_t step = state > 0 && scores[state - 1] > scores[state];
            if (may_skip && scores[state - 2] > scores[state - step]) step = 2;
            steps[frame][state] = step;
            scores[state] = scores[state - step] + log_probs.row(frame)[state % 2 ? text[state / 2] : blank];
        }
    }
    int state = states - 1 - (scores[states - 2] > scores[states - 1]);
    for (int frame = log_probs.frames - 1; frame >= 0; state -= steps[frame--][state]) {
        if (state % 2 == 0) continue;
        const float probability = std::exp(log_probs.row(frame)[text[state / 2]]);
        if (probability < reading.probabilities[state / 2]) continue;
        reading.probabilities[state / 2] = probability;
        reading.frames[state / 2] = frame;
    }
    return reading;
}

}  // namespace

std::vector<std::vector<int>> best_texts(LogProbs log_probs, const SearchRules& rules) {
    std::vector<Prefix> tree{{-1, rules.space, LanguageModel::extend(0, rules.space), 0}};
    std::vector<Hypothesis> beam{{0, 0}}, next;
    std::vector<int> candidates;
    for (int frame = 0; frame < log_probs.frames; ++frame) {
        const float* row = log_probs.row(frame);
        const auto propose = [&](int index, double after_blank, double after_token) {
            Prefix& prefix = tree[index];
            if (prefix.frame != frame) {
                prefix.frame = frame;
                prefix.place = static_cast<int>(next.size());
                next.push_back({index});
            }
            Hypothesis& merged = next[prefix.place];
            merged.after_blank = log_add(merged.after_blank, after_blank);
            merged.after_token = log_add(merged.after_token, after_token);
        };
        find_candidates(row, log_probs.classes, rules.blank, candidates);
        next.clear();
        for (const Hypothesis& old : beam) {
            const int last = tree[old.prefix].token;
            const bool* follows = rules.follows + static_cast<std::size_t>(last) * log_probs.classes;
            const double either = log_add(old.after_blank, old.after_token);
            propose(old.prefix, either + row[rules.blank], old.after_token + row[last]);
            for (int token : candidates) {
                const double before = token == last ? old.after_blank : either;
                if (follows[token] && before > kNever)
                    propose(child_of(tree, old.prefix, token, rules), kNever, before + row[token]);
            }
        }
        for (Hypothesis& one : next) one.score = log_add(one.after_blank, one.after_token) + tree[one.prefix].prior;
        const auto end = next.begin() + std::min<std::size_t>(rules.beam, next.size());
        std::partial_sort(next.begin(), end, next.end(), [](auto& a, auto& b) { return a.score > b.score; });
        beam.assign(next.begin(), end);
    }
    if (rules.language_model) {
        // A line ends where a word does, and Telugu words end in few ways.
        for (Hypothesis& one : beam) {
            const Prefix& prefix = tree[one.prefix];
            if (prefix.token != rules.space)
                one.score += rules.weight * rules.language_model->log_probability(prefix.history, rules.space);
        }
        std::stable_sort(beam.begin(), beam.end(), [](auto& a, auto& b) { return a.score > b.score; });
    }
    std::vector<std::vector<int>> texts;
    for (const Hypothesis& one : beam) {
        if (one.score == kNever) break;
        std::vector<int>& text = texts.emplace_back();
        for (int at = one.prefix; at > 0; at = tree[at].parent) text.push_back(tree[at].token);
        std::reverse(text.begin(), text.end());
    }
    return texts;
}

Reading beam_search(LogProbs log_probs, const SearchRules& rules) {
    const auto texts = best_texts(log_probs, rules);
    return texts.empty() ? Reading{} : align(log_probs, rules.blank, texts[0]);
}

}  // namespace inkgrade
