#include "chain.h"

#include <algorithm>
#include <vector>

namespace inkgrade {
namespace {

using std::size_t;
using Values = std::vector<double>;

// Adds the rows of a square matrix to `sum`, each times its share. Most steps have no share for most rows.
void add_rows(const double* matrix, const Values& shares, Values& sum) {
    const size_t size = shares.size();
    for (size_t row = 0; row < size; ++row)
        if (const double share = shares[row]; share != 0)
            for (size_t column = 0; column < size; ++column) sum[column] += share * matrix[row * size + column];
}

Values transposed(const double* matrix, size_t size) {
    Values turned(size * size);
    for (size_t row = 0; row < size; ++row)
        for (size_t column = 0; column < size; ++column) turned[column * size + row] = matrix[row * size + column];
    return turned;
}

}  // namespace

void forward_backward(const Chain& chain, double* open, double* begun) {
    const size_t states = chain.states;
    // Row 0 is the start, and row `step + 1` holds the shares after that step, scaled to sum to one.
    Values plain((chain.steps + 1) * states), listed(plain.size()), scales(chain.steps);
    Values shares(states), whole(states), part(states);
    plain[states - 1] = 1;
    for (size_t step = 0; step < chain.steps; ++step) {
        const size_t row = step * states;
        for (size_t state = 0; state < states; ++state) shares[state] = plain[row + state] + listed[row + state];
        whole.assign(states, 0);
        part.assign(states, 0);
        add_rows(chain.follows, shares, whole);
        if (std::any_of(chain.begins_part + row, chain.begins_part + row + states, [](double one) { return one != 0; }))
            add_rows(chain.follows_part, shares, part);
        double total = 0;
        for (size_t state = 0, at = row; state < states; ++state, ++at) {
            begun[at] = whole[state] * chain.begins[at] + part[state] * chain.begins_part[at];
            plain[at + states] = begun[at] + plain[at] * chain.continues[at];
            listed[at + states] =
                shares[state] * chain.opens_list[at] + listed[at] * (chain.continues[at] + chain.extends_list[at]);
            total += plain[at + states] + listed[at + states];
        }
        const double scale = scales[step] = 1 / total;
        for (double* values : {begun + row, &plain[row + states], &listed[row + states]})
            for (size_t state = 0; state < states; ++state) values[state] *= scale;
    }

    const Values precedes = transposed(chain.follows, states), precedes_part = transposed(chain.follows_part, states);
    Values after_plain(states, 1), after_listed(states, 1), leaving(states);
    for (size_t step = chain.steps; step-- > 0;) {
        const size_t row = step * states;
        for (size_t state = 0, at = row; state < states; ++state, ++at) {
            open[at] = plain[at + states] * after_plain[state] + listed[at + states] * after_listed[state];
            begun[at] *= after_plain[state];
            whole[state] = chain.begins[at] * after_plain[state];
            part[state] = chain.begins_part[at] * after_plain[state];
            leaving[state] = chain.opens_list[at] * after_listed[state];
        }
        add_rows(precedes.data(), whole, leaving);
        add_rows(precedes_part.data(), part, leaving);
        for (size_t state = 0, at = row; state < states; ++state, ++at) {
            const double stays = chain.continues[at], stays_listed = stays + chain.extends_list[at];
            after_plain[state] = (leaving[state] + stays * after_plain[state]) * scales[step];
            after_listed[state] = (leaving[state] + stays_listed * after_listed[state]) * scales[step];
        }
    }
}

}  // namespace inkgrade
