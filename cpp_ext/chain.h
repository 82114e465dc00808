// Forward-backward for the hidden Markov chain of inkgrade/marking/chain.py, whose `Weights` names these tables.
#pragma once

#include <cstddef>

namespace inkgrade {

struct Chain {
    std::size_t steps, states;  // It starts in the last state, with no list open.
    const double *begins, *begins_part, *continues, *opens_list, *extends_list;  // steps by states
    const double *follows, *follows_part;                                        // states by states
};

// Fills two tables of steps by states: the probability of being in the state, and of having entered it just then.
void forward_backward(const Chain& chain, double* open, double* begun);

}  // namespace inkgrade
