#include "cosine.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <vector>

#if defined(__x86_64__) && defined(__GNUC__)
#define INKGRADE_AVX2
#include <immintrin.h>
#elif defined(__aarch64__)
#define INKGRADE_NEON
#include <arm_neon.h>
#endif

namespace inkgrade {
namespace {

// Vectors are padded with zeros to a whole number of steps, so that no kernel has a tail.
constexpr std::size_t kStep = 16;

using Dot = float (*)(const float*, const float*, std::size_t);

struct Kernel {
    const char* name;
    Dot dot;
};

float dot_scalar(const float* a, const float* b, std::size_t size) {
    return std::inner_product(a, a + size, b, 0.0f);
}

#ifdef INKGRADE_AVX2
__attribute__((target("avx2,fma"))) float dot_avx2(const float* a, const float* b, std::size_t size) {
    __m256 low = _mm256_setzero_ps(), high = low;
    for (std::size_t i = 0; i < size; i += kStep) {
        low = _mm256_fmadd_ps(_mm256_loadu_ps(a + i), _mm256_loadu_ps(b + i), low);
        high = _mm256_fmadd_ps(_mm256_loadu_ps(a + i + 8), _mm256_loadu_ps(b + i + 8), high);
    }
    const __m256 both = _mm256_add_ps(low, high);
    __m128 sum = _mm_add_ps(_mm256_castps256_ps128(both), _mm256_extractf128_ps(both, 1));
    sum = _mm_hadd_ps(sum, sum);
    return _mm_cvtss_f32(_mm_hadd_ps(sum, sum));
}
#endif

#ifdef INKGRADE_NEON
float dot_neon(const float* a, const float* b, std::size_t size) {
    float32x4_t low = vdupq_n_f32(0), high = low;
    for (std::size_t i = 0; i < size; i += 8) {
        low = vfmaq_f32(low, vld1q_f32(a + i), vld1q_f32(b + i));
        high = vfmaq_f32(high, vld1q_f32(a + i + 4), vld1q_f32(b + i + 4));
    }
    return vaddvq_f32(vaddq_f32(low, high));
}
#endif

Kernel choose_kernel() {
    const char* forced = std::getenv("INKGRADE_KERNEL");
    if (!forced || std::strcmp(forced, "scalar") != 0) {
#if defined(INKGRADE_AVX2)
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {"avx2", dot_avx2};
#elif defined(INKGRADE_NEON)
        return {"neon", dot_neon};
#endif
    }
    return {"scalar", dot_scalar};
}

const Kernel& kernel() {
    static const Kernel chosen = choose_kernel();
    return chosen;
}

// Lengths are taken in double precision, where no float's square overflows or vanishes.
class UnitVectors {
public:
    explicit UnitVectors(Vectors vectors)
        : count_(vectors.count), size_((vectors.size + kStep - 1) / kStep * kStep), values_(count_ * size_) {
        for (std::size_t index = 0; index < count_; ++index) {
            const float* row = vectors.row(index);
            double squares = 0;
            for (std::size_t i = 0; i < vectors.size; ++i) squares += static_cast<double>(row[i]) * row[i];
            if (!std::isfinite(squares)) throw std::invalid_argument("vectors must be finite");
            const double scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
            for (std::size_t i = 0; i < vectors.size; ++i)
                values_[index * size_ + i] = static_cast<float>(row[i] * scale);
        }
    }

    void score_row(std::size_t index, const UnitVectors& others, float* scores) const {
        const Dot dot = kernel().dot;
        for (std::size_t other = 0; other < others.count_; ++other)
            scores[other] = std::clamp(dot(row(index), others.row(other), size_), -1.0f, 1.0f);
    }

private:
    const float* row(std::size_t index) const { return values_.data() + index * size_; }

    std::size_t count_, size_;
    std::vector<float> values_;
};

}  // namespace

const char* cosine_kernel() { return kernel().name; }

void cosine(Vectors a, Vectors b, float* scores) {
    const UnitVectors left(a), right(b);
    for (std::size_t index = 0; index < a.count; ++index) left.score_row(index, right, scores + index * b.count);
}

void cosine_top_k(Vectors a, Vectors b, std::size_t k, std::int64_t* indices, float* scores) {
    const UnitVectors left(a), right(b);
    std::vector<float> row(b.count);
    std::vector<std::int64_t> order(b.count);
    for (std::size_t index = 0; index < a.count; ++index) {
        left.score_row(index, right, row.data());
        std::iota(order.begin(), order.end(), 0);
        std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](std::int64_t x, std::int64_t y) {
            return row[x] != row[y] ? row[x] > row[y] : x < y;
        });
        for (std::size_t rank = 0; rank < k; ++rank) {
            *indices++ = order[rank];
            *scores++ = row[order[rank]];
        }
    }
}

}  // namespace inkgrade
