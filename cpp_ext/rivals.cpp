#include "rivals.h"

#include <algorithm>
#include <set>

namespace inkgrade {
namespace {

using std::size_t;

// A text that is too long for the frames still has a finite distance from the others.
constexpr double kLeastLikelihood = -1e4;

// Levenshtein's distance between the beginnings of two texts, once the ends that they share are set aside.
class Distances {
public:
    Distances(const Text& from, const Text& to) {
        const size_t shorter = std::min(from.size(), to.size());
        size_t tail = 0;
        while (head < shorter && from[head] == to[head]) ++head;
        while (head + tail < shorter && from.rbegin()[tail] == to.rbegin()[tail]) ++tail;
        rows = from.size() - head - tail;
        columns = to.size() - head - tail;
        table_.resize((rows + 1) * (columns + 1));
        int* cell = table_.data();
        for (size_t row = 0; row <= rows; ++row)
            for (size_t column = 0; column <= columns; ++column)
                *cell++ = !row || !column
                              ? static_cast<int>(row + column)
                              : std::min({at(row - 1, column) + 1, at(row, column - 1) + 1,
                                          at(row - 1, column - 1) + (from[head + row - 1] != to[head + column - 1])});
    }

    int at(size_t row, size_t column) const { return table_[row * (columns + 1) + column]; }
    int whole() const { return table_.back(); }

    size_t head = 0, rows, columns;

private:
    std::vector<int> table_;
};

// The word with one run of like edits, for each such run on a shortest way from the word to the reading.
std::vector<Text> departures(const Text& word, const Text& reading) {
    enum Edit { kKeep, kDelete, kInsert, kReplace };
    const Distances distances(word, reading);
    const auto ours = word.begin() + distances.head, theirs = reading.begin() + distances.head;
    const auto last_edit = [&](size_t row, size_t column) {
        if (!row || !column) return row ? kDelete : column ? kInsert : kKeep;
        if (distances.at(row, column) > distances.at(row - 1, column)) return kDelete;
        if (distances.at(row, column - 1) < distances.at(row - 1, column - 1)) return kInsert;
        return ours[row - 1] == theirs[column - 1] ? kKeep : kReplace;
    };
    std::vector<Text> texts;
    for (size_t row = distances.rows, column = distances.columns; row || column;) {
        const size_t row_end = row, column_end = column;
        const Edit edit = last_edit(row, column);
        do {
            row -= edit != kInsert;
            column -= edit != kDelete;
        } while (edit != kKeep && last_edit(row, column) == edit);
        if (edit == kKeep) continue;
        Text& text = texts.emplace_back(word.begin(), ours + row);
        text.insert(text.end(), theirs + column, theirs + column_end);
        text.insert(text.end(), ours + row_end, word.end());
    }
    std::reverse(texts.begin(), texts.end());
    return texts;
}

}  // namespace

std::vector<Rival> find_rivals(LogProbs probabilities, int blank, const Text& word, const std::vector<Text>& generated,
                               const std::vector<Text>& readings, double margin) {
    const double own = std::max(text_likelihood(probabilities, blank, word), kLeastLikelihood);
    std::vector<Rival> rivals{{word, 0, 0, -1}};
    std::set<Text> seen{word};
    const auto weigh = [&](const Text& text, int origin) {
        if (!seen.insert(text).second) return;
        const double lead = std::max(text_likelihood(probabilities, blank, text, own - margin), kLeastLikelihood) - own;
        if (lead > -margin) rivals.push_back({text, lead, Distances(word, text).whole(), origin});
    };
    for (size_t index = 0; index < generated.size(); ++index) weigh(generated[index], static_cast<int>(index));
    for (const Text& reading : readings) weigh(reading, -1);
    for (const Text& reading : readings)
        for (const Text& text : departures(word, reading)) weigh(text, -1);
    return rivals;
}

}  // namespace inkgrade
