#include "cosine.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

// The kernels are written once over the compiler's vector types. Each instruction set inlines its own copy.
#define INKGRADE_INLINE inline __attribute__((always_inline))

namespace inkgrade {
namespace {

using std::size_t;

// How many vectors of `b` meet all of `a` while they are in the cache. Every kernel's rows divide it.
constexpr size_t kBlock = 96;
// Below this many products, starting a thread costs more than it saves.
constexpr double kWorkPerThread = 3e7;

template <size_t Lanes>
struct Simd {
    typedef float Floats __attribute__((vector_size(4 * Lanes), aligned(4), may_alias));
};

template <size_t Lanes>
INKGRADE_INLINE float sum_of(const typename Simd<Lanes>::Floats& lanes) {
    if constexpr (Lanes == 1) {
        return lanes[0];
    } else {
        // Copied, since `auto` would drop the type's loose alignment and load from `lanes` as if aligned.
        typename Simd<Lanes / 2>::Floats low, high;
        std::memcpy(&low, &lanes, sizeof low);
        std::memcpy(&high, reinterpret_cast<const char*>(&lanes) + sizeof low, sizeof high);
        low += high;
        return sum_of<Lanes / 2>(low);
    }
}

// The products of one vector with `Rows` others.
template <size_t Lanes, size_t Rows>
INKGRADE_INLINE void dots(const float* one, const float* const* rows, size_t size, float* results) {
    using Floats = typename Simd<Lanes>::Floats;
    Floats sums[Rows] = {};
    size_t i = 0;
    for (; i + Lanes <= size; i += Lanes)
        for (size_t row = 0; row < Rows; ++row)
            sums[row] += *reinterpret_cast<const Floats*>(one + i) * *reinterpret_cast<const Floats*>(rows[row] + i);
    for (size_t row = 0; row < Rows; ++row) {
        float total = sum_of<Lanes>(sums[row]);
        for (size_t rest = i; rest < size; ++rest) total += one[rest] * rows[row][rest];
        results[row] = total;
    }
}

// The products of a panel, which interleaves Parts * Lanes vectors, with `Rows` others. Sums stay in registers.
template <size_t Lanes, size_t Rows, size_t Parts>
INKGRADE_INLINE void tile(const float* panel, const float* const* rows, size_t size, float* results) {
    using Floats = typename Simd<Lanes>::Floats;
    Floats low[Rows] = {}, high[Rows] = {};
    const Floats* parts = reinterpret_cast<const Floats*>(panel);
    for (size_t i = 0; i < size; ++i, parts += Parts)
        for (size_t row = 0; row < Rows; ++row) {
            low[row] += parts[0] * rows[row][i];
            if constexpr (Parts == 2) high[row] += parts[1] * rows[row][i];
        }
    for (size_t row = 0; row < Rows; ++row)
        for (size_t lane = 0; lane < Lanes; ++lane) {
            results[lane * kBlock + row] = low[row][lane];
            if constexpr (Parts == 2) results[(lane + Lanes) * kBlock + row] = high[row][lane];
        }
}

// In double precision, where no float's square overflows or vanishes.
std::vector<float> unit_copy(const float* row, size_t size) {
    double squares = 0;
    for (size_t i = 0; i < size; ++i) squares += static_cast<double>(row[i]) * row[i];
    if (!std::isfinite(squares)) throw std::invalid_argument("vectors must be finite");
    const double scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
    std::vector<float> unit(size);
    for (size_t i = 0; i < size; ++i) unit[i] = static_cast<float>(row[i] * scale);
    return unit;
}

// Vectors where they lie, each with the factor that makes it a unit. Only extreme ones are copied.
struct Block {
    const float* rows[kBlock];
    float scales[kBlock];
    size_t count;
    std::vector<std::vector<float>> copies;

    template <size_t Lanes>
    INKGRADE_INLINE void take(Vectors vectors, size_t first) {
        count = std::min(kBlock, vectors.count - first);
        copies.clear();
        for (size_t index = 0; index < count; ++index) {
            rows[index] = vectors.row(first + index);
            float squares;
            dots<Lanes, 1>(rows[index], &rows[index], vectors.size, &squares);
            const bool ordinary = squares > 1e-24f && squares < 1e24f;
            scales[index] = ordinary ? 1 / std::sqrt(squares) : 1;
            if (!ordinary) rows[index] = copies.emplace_back(unit_copy(rows[index], vectors.size)).data();
        }
        std::fill(rows + count, rows + kBlock, rows[0]);  // so that no kernel has a tail
    }
};

// Takes the scores of one vector of `a` against `count` of `b` from `first` on, in the order of `b`.
struct Sink {
    virtual void put(size_t index, size_t first, const float* scores, size_t count) = 0;

protected:
    ~Sink() = default;
};

// One thread's share: `a` holds the vectors from `first` on.
struct Job {
    Vectors a, b;
    size_t first;
    size_t width;  // of a panel, or 1 for too few vectors to fill one
    Sink& sink;
};

template <size_t Lanes, size_t Rows>
INKGRADE_INLINE void score(const Job& job) {
    const size_t size = job.a.size, width = job.width;
    std::vector<float> storage((job.a.count + width - 1) / width * width * size + Lanes);
    float* units = storage.data() + -reinterpret_cast<std::uintptr_t>(storage.data()) / sizeof(float) % Lanes;
    Block block;
    for (size_t first = 0; first < job.a.count; first += kBlock) {
        block.take<Lanes>(job.a, first);
        for (size_t index = 0; index < block.count; ++index) {
            float* unit = units + (first + index) / width * width * size + (first + index) % width;
            for (size_t i = 0; i < size; ++i) unit[i * width] = block.rows[index][i] * block.scales[index];
        }
    }
    float results[2 * Lanes * kBlock];
    for (size_t first = 0; first < job.b.count; first += kBlock) {
        block.take<Lanes>(job.b, first);
        for (size_t start = 0; start < job.a.count; start += width) {
            for (size_t row = 0; row < block.count; row += Rows) {
                const float* panel = units + start * size;
                if (width == 1) dots<Lanes, Rows>(panel, block.rows + row, size, results + row);
                else if (width == Lanes) tile<Lanes, Rows, 1>(panel, block.rows + row, size, results + row);
                else tile<Lanes, Rows, 2>(panel, block.rows + row, size, results + row);
            }
            for (size_t index = start; index < std::min(start + width, job.a.count); ++index) {
                float* scores = results + (index - start) * kBlock;
                for (size_t row = 0; row < block.count; ++row) {
                    const float value = scores[row] * block.scales[row], capped = value < 1 ? value : 1;
                    scores[row] = capped > -1 ? capped : -1;
                }
                job.sink.put(job.first + index, first, scores, block.count);
            }
        }
    }
}

struct Kernel {
    const char* name;
    size_t lanes;
    void (*score)(const Job&);
};

void score_scalar(const Job& job) { score<1, 4>(job); }
#if defined(__x86_64__)
__attribute__((target("avx512f"))) void score_avx512(const Job& job) { score<16, 8>(job); }
__attribute__((target("avx2,fma"))) void score_avx2(const Job& job) { score<8, 6>(job); }
#elif defined(__aarch64__)
void score_neon(const Job& job) { score<4, 8>(job); }
#endif

Kernel choose_kernel() {
    std::vector<Kernel> usable;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) usable.push_back({"avx512", 16, score_avx512});
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) usable.push_back({"avx2", 8, score_avx2});
#elif defined(__aarch64__)
    usable.push_back({"neon", 4, score_neon});
#endif
    usable.push_back({"scalar", 1, score_scalar});
    const char* wanted = std::getenv("INKGRADE_KERNEL");
    for (const Kernel& each : usable)
        if (wanted && std::strcmp(wanted, each.name) == 0) return each;
    return usable.front();
}

const Kernel& kernel() {
    static const Kernel chosen = choose_kernel();
    return chosen;
}

size_t usable_cores() {
#ifdef __linux__
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
    return std::max(1u, std::thread::hardware_concurrency());
}

// Threads share out `a`, so no score depends on how many there are.
void score_all(Vectors a, Vectors b, Sink& sink) {
    const size_t lanes = kernel().lanes;
    const size_t width = a.count > lanes ? 2 * lanes : 4 * a.count > lanes ? lanes : 1;
    const size_t panels = (a.count + width - 1) / width;
    const auto worth = static_cast<size_t>(static_cast<double>(a.count) * b.count * a.size / kWorkPerThread);
    const size_t threads = worth > 1 ? std::min({worth, panels, usable_cores()}) : 1;
    const auto share = [&](size_t thread) {
        const size_t first = panels * thread / threads * width;
        const size_t end = std::min(a.count, panels * (thread + 1) / threads * width);
        kernel().score({{a.row(first), end - first, a.size}, b, first, width, sink});
    };
    std::vector<std::future<void>> others;
    for (size_t thread = 1; thread < threads; ++thread)
        others.push_back(std::async(std::launch::async | std::launch::deferred, share, thread));
    share(0);
    for (auto& other : others) other.get();
}

class Table final : public Sink {
public:
    Table(float* scores, size_t columns) : scores_(scores), columns_(columns) {}

    void put(size_t index, size_t first, const float* scores, size_t count) override {
        std::copy_n(scores, count, scores_ + index * columns_ + first);
    }

private:
    float* scores_;
    size_t columns_;
};

// A heap for each vector of `a`, with the worst of its best on top.
class Best final : public Sink {
public:
    Best(size_t count, size_t k) : k_(k), matches_(count * k, {-2, 0}) {}

    void put(size_t index, size_t first, const float* scores, size_t count) override {
        Match* heap = matches_.data() + index * k_;
        const float worst = heap->score;
        int better = 0;  // Counted first, since that vectorises and most blocks have none.
        for (size_t at = 0; at < count; ++at) better += scores[at] > worst;
        for (size_t at = 0; better && at < count; ++at) {
            if (scores[at] <= heap->score) continue;
            std::pop_heap(heap, heap + k_);
            heap[k_ - 1] = {scores[at], static_cast<std::int64_t>(first + at)};
            std::push_heap(heap, heap + k_);
        }
    }

    void write(std::int64_t* indices, float* scores) {
        for (auto heap = matches_.begin(); heap != matches_.end(); heap += k_) std::sort(heap, heap + k_);
        for (const Match& match : matches_) {
            *indices++ = match.index;
            *scores++ = match.score;
        }
    }

private:
    struct Match {
        float score;
        std::int64_t index;

        bool operator<(const Match& other) const {
            return score != other.score ? score > other.score : index < other.index;
        }
    };

    size_t k_;
    std::vector<Match> matches_;
};

}  // namespace

const char* cosine_kernel() { return kernel().name; }

void cosine(Vectors a, Vectors b, float* scores) {
    Table table(scores, b.count);
    score_all(a, b, table);
}

void cosine_top_k(Vectors a, Vectors b, size_t k, std::int64_t* indices, float* scores) {
    Best best(a.count, k);
    score_all(a, b, best);
    best.write(indices, scores);
}

}  // namespace inkgrade
