// Cosine similarity of many vectors against many.
#pragma once

#include <cstddef>
#include <cstdint>

namespace inkgrade {

// Borrowed vectors, one after another with no padding.
struct Vectors {
    const float* values;
    std::size_t count;
    std::size_t size;

    const float* row(std::size_t index) const { return values + index * size; }
};

// "avx512", "avx2", "neon" or "scalar": the widest that can run, or the one that INKGRADE_KERNEL names.
const char* cosine_kernel();

// Fills a.count x b.count scores. A zero vector scores 0.
// Both throw std::invalid_argument for a vector that holds NaN or infinity.
void cosine(Vectors a, Vectors b, float* scores);
// Fills a.count x k of each, best first and ties by index. `k` is at most b.count, and 0 only if that is.
void cosine_top_k(Vectors a, Vectors b, std::size_t k, std::int64_t* indices, float* scores);

}  // namespace inkgrade
