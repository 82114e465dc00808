#include "order.h"

#include <cmath>
#include <map>

namespace inkgrade {
namespace {

using Row = std::vector<Fragment*>;

// The line that `words` were squeezed in above, if any. Read first, they would fall to the answer before it.
const Fragment* host_of(const Fragment& words, const std::vector<Fragment>& lines, const Hand& hand) {
    const float x = words.box.middle(), level = words.level_near(x, hand);
    const Fragment* nearest = nullptr;
    float below = 3.2f * hand.letter;
    for (const Fragment& line : lines) {
        if (line.box.width() < 3 * words.box.width() || x < line.box.left || x > line.box.right) continue;
        if (line.box.top > words.box.bottom + 1.5f * hand.letter || line.box.bottom < words.box.top - 3 * hand.letter) continue;
        const float distance = line.level_near(x, hand) - level;
        if (std::abs(distance) < std::abs(below)) nearest = &line, below = distance;
    }
    return nearest && below > 0 && words.box.left > nearest->box.left + 5 * hand.letter ? nearest : nullptr;
}

std::vector<Row> find_rows(const Row& lines, const Hand& hand) {
    std::vector<std::pair<float, Fragment*>> levels;
    // A sloping line belongs where it starts.
    for (Fragment* line : lines) levels.emplace_back(line->level_near(line->box.left, hand), line);
    std::sort(levels.begin(), levels.end());
    std::vector<Row> rows;
    float row_level = 0;
    for (const auto& [level, line] : levels) {
        const auto is_under = [&box = line->box](const Fragment* other) {
            const int shared = std::min(box.right, other->box.right) - std::max(box.left, other->box.left);
            return 2 * shared > std::min(box.width(), other->box.width());
        };
        if (rows.empty() || level - row_level > 1.2f * hand.letter || std::any_of(rows.back().begin(), rows.back().end(), is_under))
            rows.emplace_back(), row_level = level;
        rows.back().push_back(line);
    }
    for (Row& row : rows)
        std::stable_sort(row.begin(), row.end(),
                         [](const Fragment* one, const Fragment* other) { return one->box.left < other->box.left; });
    return rows;
}

// The gutter that opens in row `first`, and the row after the last one that it divides.
std::pair<int, std::size_t> find_columns(const std::vector<Row>& rows, std::size_t first, const Hand& hand,
                                         const std::vector<Rule>& dividers) {
    const Row& top = rows[first];
    if (top.size() < 2 || top[0]->box.width() < 1.5f * hand.letter) return {INT_MAX, first + 1};
    int left = top[0]->box.right, right = top[1]->box.left;
    std::size_t end = first + 1;
    float last_on_the_right = top[1]->box.bottom;
    const auto is_item = [&](const Fragment* line) { return line->box.width() < 8 * hand.letter; };
    bool list = is_item(top[0]) && is_item(top[1]);
    for (std::size_t at = first + 1; at < rows.size(); ++at) {
        const Fragment* on_the_right = nullptr;
        int new_left = left, new_right = right;
        for (const Fragment* line : rows[at]) {
            if (line->box.left > left) new_right = std::min(new_right, line->box.left), on_the_right = line;
            else new_left = std::max(new_left, line->box.right);
        }
        if (new_left >= new_right) break;
        left = new_left, right = new_right;
        // The first column of a list of choices is often the longer.
        list = list && std::all_of(rows[at].begin(), rows[at].end(), is_item) && rows[at][0]->box.width() > 1.5f * hand.letter;
        const Box &item = rows[at][0]->box, &before = rows[at - 1][0]->box;
        const bool next_item = item.top < before.bottom + 3 * hand.letter && std::abs(item.left - before.left) < 1.5f * hand.letter;
        if (list && next_item && !on_the_right && end == at && at > first + 1) end = at + 1;
        // So is the first column of a table, which goes on as far as the rule between them.
        const int y = item.top;
        const auto divides = [&](const Rule& rule) {
            return rule.start < top[0]->box.bottom && y < rule.end && left <= rule.across(y) && rule.across(y) <= right;
        };
        if (!on_the_right && std::any_of(dividers.begin(), dividers.end(), divides)) end = at + 1;
        if (!on_the_right) continue;
        // Far below the column's end it is something else, such as the page's number.
        if (on_the_right->box.top > last_on_the_right + 12 * hand.letter) break;
        end = at + 1, last_on_the_right = on_the_right->box.bottom;
    }
    return {right, end};
}

// `depth` bounds the number of columns.
void read_columns(const std::vector<Row>& rows, const Hand& hand, const std::vector<Rule>& dividers, int depth, Row& order) {
    for (std::size_t first = 0; first < rows.size();) {
        const auto [gutter, end] = find_columns(rows, first, hand, dividers);
        std::vector<Row> beyond;
        for (std::size_t at = first; at < end; ++at) {
            Row rest;
            for (Fragment* line : rows[at]) (depth && line->box.left >= gutter ? rest : order).push_back(line);
            if (!rest.empty()) beyond.push_back(std::move(rest));
        }
        read_columns(beyond, hand, dividers, depth - 1, order);
        first = end;
    }
}

}  // namespace

std::vector<TextLine> in_reading_order(std::vector<Fragment> lines, const Hand& hand, const std::vector<Rule>& dividers) {
    Row main_lines, order;
    std::map<const Fragment*, Row> insertions;
    for (Fragment& line : lines) {
        const Fragment* host = host_of(line, lines, hand);
        (host ? insertions[host] : main_lines).push_back(&line);
    }
    read_columns(find_rows(main_lines, hand), hand, dividers, 8, order);
    std::vector<TextLine> result;
    for (Row waiting(order.rbegin(), order.rend()); !waiting.empty();) {
        Fragment* line = waiting.back();
        waiting.pop_back();
        Row& above = insertions[line];
        std::stable_sort(above.begin(), above.end(),
                         [](const Fragment* one, const Fragment* other) { return one->box.left > other->box.left; });
        waiting.insert(waiting.end(), above.begin(), above.end());
        result.push_back(std::move(line->contours));
    }
    return result;
}

}  // namespace inkgrade
