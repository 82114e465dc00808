#include "beam_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace inkgrade {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();
constexpr double kNegligible = -17;  // A float cannot add less than this, in nats, to 1.
// Most frames have one or two classes this near their best, which is what makes the search fast.
constexpr float kMargin = 7;
constexpr std::size_t kMostCandidates = 10;

double log_add(double a, double b) {
    if (a < b) std::swap(a, b);
    return b == kNever || b - a < kNegligible ? a : a + std::log(1 + std::exp(static_cast<float>(b - a)));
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
    double after_blank = kNever, after_token = kNever, either = kNever, score = kNever;
};

// -1 if there is none yet.
int child_of(const std::vector<Prefix>& tree, int parent, int token) {
    int child = tree[parent].first_child;
    while (child >= 0 && tree[child].token != token) child = tree[child].sibling;
    return child;
}

int add_child(std::vector<Prefix>& tree, int parent, int token, const SearchRules& rules) {
    const Prefix from = tree[parent];
    double prior = from.prior + rules.bonus;
    if (rules.language_model) prior += rules.weight * rules.language_model->log_probability(from.history, token);
    tree.push_back({parent, token, LanguageModel::extend(from.history, token), prior, -1, from.first_child});
    return tree[parent].first_child = static_cast<int>(tree.size()) - 1;
}

// Counted without a branch, so that it vectorises.
int count_above(const float* row, int classes, float least) {
    int count = 0;
    for (int token = 0; token < classes; ++token) count += row[token] > least;
    return count;
}

float largest(const float* row, int classes) {
    constexpr int kLanes = 16;  // One running maximum would wait on itself at every step.
    float lanes[kLanes];
    std::fill_n(lanes, kLanes, row[0]);
    int token = 0;
    for (; token + kLanes <= classes; token += kLanes)
        for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = std::max(lanes[lane], row[token + lane]);
    for (; token < classes; ++token) lanes[0] = std::max(lanes[0], row[token]);
    return *std::max_element(lanes, lanes + kLanes);
}

void find_candidates(const float* row, int classes, int blank, std::vector<int>& candidates) {
    candidates.clear();
    if (count_above(row, classes, row[blank] - kMargin) == 1 && row[blank] > kNever) return;  // plainly blank
    const float least = largest(row, classes) - kMargin;
    for (int token = 0; token < classes; ++token)
        if (row[token] > least && token != blank) candidates.push_back(token);
    std::sort(candidates.begin(), candidates.end(), [&](int a, int b) { return row[a] > row[b]; });
    candidates.resize(std::min(candidates.size(), kMostCandidates));
}

// The search sums over alignments, so the likeliest single one is found afterwards (Viterbi).
// Odd states are the text's tokens, and even ones the blanks around them.
Reading align(LogProbs log_probs, int blank, const std::vector<int>& text) {
    Reading reading{text, std::vector<int>(text.size()), std::vector<float>(text.size())};
    if (text.empty()) return reading;
    const int states = 2 * static_cast<int>(text.size()) + 1;
    std::vector<double> scores(states, kNever);
    scores[0] = 0;
    const int length = static_cast<int>(text.size());
    std::vector<std::uint8_t> all_steps(static_cast<std::size_t>(log_probs.frames) * states);
    const auto steps = [&](int frame) { return all_steps.data() + static_cast<std::size_t>(frame) * states; };
    for (int frame = 0; frame < log_probs.frames; ++frame) {
        const float* row = log_probs.row(frame);
        std::uint8_t* step = steps(frame);
        for (int at = std::min(frame, length - 1); at >= 0; --at) {
            const double before = scores[2 * at], token = scores[2 * at + 1], after = scores[2 * at + 2];
            const double skip = at > 0 && text[at] != text[at - 1] ? scores[2 * at - 1] : kNever;
            const double near = std::max(token, before);
            step[2 * at + 2] = token > after;
            scores[2 * at + 2] = std::max(after, token) + row[blank];
            step[2 * at + 1] = std::max(2 * (skip > near), static_cast<int>(before > token));
            scores[2 * at + 1] = std::max(near, skip) + row[text[at]];
        }
        scores[0] += row[blank];
    }
    int state = states - 1 - (scores[states - 2] > scores[states - 1]);
    for (int frame = log_probs.frames - 1; frame >= 0; state -= steps(frame--)[state]) {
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
    std::vector<Hypothesis> beam{{0, 0, kNever, 0}}, next;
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
        // A full beam already scores at least `bar`, so a text that cannot pass it needs no language model.
        double bar = beam.size() < static_cast<std::size_t>(rules.beam) || rules.weight < 0 ? kNever : -kNever;
        const bool may_prune = bar > kNever;
        for (const Hypothesis& old : beam) {
            propose(old.prefix, old.either + row[rules.blank], old.after_token + row[tree[old.prefix].token]);
            bar = std::min(bar, std::max(next.back().after_blank, next.back().after_token) + tree[old.prefix].prior);
        }
        for (int token : candidates) {
            double worst = may_prune ? -kNever : kNever;
            for (const Hypothesis& old : beam) {
                const int last = tree[old.prefix].token;
                const double path = (token == last ? old.after_blank : old.either) + row[token];
                const bool allowed = rules.follows[static_cast<std::size_t>(last) * log_probs.classes + token];
                int child = -1;
                if (allowed && path > kNever) {
                    child = child_of(tree, old.prefix, token);
                    if (child < 0 && path + tree[old.prefix].prior + rules.bonus >= bar)
                        child = add_child(tree, old.prefix, token, rules);
                }
                if (child >= 0) propose(child, kNever, path);
                worst = std::min(worst, child >= 0 ? path + tree[child].prior : kNever);
            }
            bar = std::max(bar, worst);
        }
        // By insertion, since the order seldom changes from one frame to the next.
        beam.clear();
        for (Hypothesis& one : next) {
            one.either = log_add(one.after_blank, one.after_token);
            one.score = one.either + tree[one.prefix].prior;
            if (static_cast<int>(beam.size()) == rules.beam) {
                if (one.score <= beam.back().score) continue;
                beam.pop_back();
            }
            auto place = beam.end();
            while (place != beam.begin() && place[-1].score < one.score) --place;
            beam.insert(place, one);
        }
    }
    if (rules.language_model) {
        // A line ends where a word does, and Telugu words end in few ways. A text that ends in a space pays
        // for a second one, or dropping an unlikely last word, such as a choice's letter, would come free.
        for (Hypothesis& one : beam) {
            const Prefix& prefix = tree[one.prefix];
            if (one.prefix > 0)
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
