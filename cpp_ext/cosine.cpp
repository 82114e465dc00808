#include "cosine.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <future>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

// The kernels are written once over the compiler's vector types. Each instruction set inlines its own copy.
#define INKGRADE_INLINE inline __attribute__((always_inline))
#define INKGRADE_UNROLL _Pragma("GCC unroll 8")

namespace inkgrade {
namespace {

using std::size_t;

// How many vectors of `b` meet all of `a` while they are in the cache, and how many of them at once.
constexpr size_t kBlock = 96, kColumns = 4;
// Below this many products, starting a thread costs more than it saves.
constexpr double kWorkPerThread = 3e7;
// Each thread reads all of `b`, which with fewer vectors of `a` than this is most of the work.
constexpr size_t kRowsPerThread = 8;

template <size_t Lanes>
struct Simd {
    typedef float Floats __attribute__((vector_size(4 * Lanes), aligned(4), may_alias));
};

using Four = Simd<kColumns>::Floats;

template <size_t Lanes>
INKGRADE_INLINE Four fold(const typename Simd<Lanes>::Floats& lanes) {
    if constexpr (Lanes == kColumns) {
        return lanes;
    } else {
        // Copied, since `auto` would drop the type's loose alignment and load from `lanes` as if aligned.
        typename Simd<Lanes / 2>::Floats low, high;
        std::memcpy(&low, &lanes, sizeof low);
        std::memcpy(&high, reinterpret_cast<const char*>(&lanes) + sizeof low, sizeof high);
        low += high;
        return fold<Lanes / 2>(low);
    }
}

// The sum of each one's lanes.
template <size_t Lanes>
INKGRADE_INLINE Four totals(const typename Simd<Lanes>::Floats (&sums)[kColumns]) {
    if constexpr (Lanes == 1) {
        return Four{sums[0][0], sums[1][0], sums[2][0], sums[3][0]};
    } else {
        const Four a = fold<Lanes>(sums[0]), b = fold<Lanes>(sums[1]);
        const Four c = fold<Lanes>(sums[2]), d = fold<Lanes>(sums[3]);
        const Four ab = Four{a[0], b[0], a[1], b[1]} + Four{a[2], b[2], a[3], b[3]};
        const Four cd = Four{c[0], d[0], c[1], d[1]} + Four{c[2], d[2], c[3], d[3]};
        return Four{ab[0], ab[1], cd[0], cd[1]} + Four{ab[2], ab[3], cd[2], cd[3]};
    }
}

// The products of `Rows` vectors, which `pack` interleaved, with four others. The sums stay in registers.
template <size_t Lanes, size_t Rows>
INKGRADE_INLINE void tile(const float* panel, const float* const* others, size_t size, float* results) {
    using Floats = typename Simd<Lanes>::Floats;
    Floats sums[Rows][kColumns] = {};
    const Floats* parts = reinterpret_cast<const Floats*>(panel);
    size_t i = 0;
    do {
        const size_t at = std::min(i, size - Lanes);
        INKGRADE_UNROLL
        for (size_t column = 0; column < kColumns; ++column) {
            const Floats other = *reinterpret_cast<const Floats*>(others[column] + at);
            INKGRADE_UNROLL
            for (size_t row = 0; row < Rows; ++row) sums[row][column] += parts[row] * other;
        }
        parts += Rows;
    } while ((i += Lanes) < size);
    INKGRADE_UNROLL
    for (size_t row = 0; row < Rows; ++row) *reinterpret_cast<Four*>(results + row * kBlock) = totals<Lanes>(sums[row]);
}

// A last part that is not whole is moved back to end with the vector, with zeros where it overlaps the one before.
template <size_t Lanes>
INKGRADE_INLINE void pack(const float* vector, float scale, size_t size, float* panel, size_t rows) {
    using Floats = typename Simd<Lanes>::Floats;
    for (size_t i = 0; i < size; i += Lanes) {
        const size_t at = std::min(i, size - Lanes);
        *reinterpret_cast<Floats*>(panel + i * rows) = *reinterpret_cast<const Floats*>(vector + at) * scale;
        if (at < i) std::fill_n(panel + i * rows, i - at, 0.0f);
    }
}

template <size_t Lanes>
INKGRADE_INLINE Four squared_lengths(const float* const* rows, size_t size) {
    using Floats = typename Simd<Lanes>::Floats;
    Floats sums[kColumns] = {};
    size_t i = 0;
    for (; i + Lanes <= size; i += Lanes)
        for (size_t row = 0; row < kColumns; ++row) {
            const Floats part = *reinterpret_cast<const Floats*>(rows[row] + i);
            sums[row] += part * part;
        }
    Four squares = totals<Lanes>(sums);
    for (; i < size; ++i) {
        const Four rest{rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
        squares += rest * rest;
    }
    return squares;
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
        // The last is repeated, so that no kernel has a tail.
        for (size_t index = 0; index < kBlock; ++index) rows[index] = vectors.row(first + std::min(index, count - 1));
        for (size_t index = 0; index < count; index += kColumns)
            *reinterpret_cast<Four*>(scales + index) = squared_lengths<Lanes>(rows + index, vectors.size);
        for (size_t index = 0; index < count; ++index) {
            const bool ordinary = scales[index] > 1e-24f && scales[index] < 1e24f;
            scales[index] = ordinary ? 1 / std::sqrt(scales[index]) : 1;
            if (!ordinary) rows[index] = copies.emplace_back(unit_copy(rows[index], vectors.size)).data();
        }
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
    Sink& sink;
};

template <size_t Lanes, size_t Rows>
INKGRADE_INLINE void tiles(const float* panel, size_t rows, const Block& block, size_t size, float* results) {
    if constexpr (Rows > 1)
        if (rows < Rows) return tiles<Lanes, Rows - 1>(panel, rows, block, size, results);
    for (size_t column = 0; column < block.count; column += kColumns)
        tile<Lanes, Rows>(panel, block.rows + column, size, results + column);
}

// `a` is cut into panels of `Rows` vectors at most, as even as can be. Vectors have at least `Lanes` values.
template <size_t Lanes, size_t Rows>
INKGRADE_INLINE void score(const Job& job) {
    const size_t size = job.a.size, padded = (size + Lanes - 1) / Lanes * Lanes;
    const size_t panels = (job.a.count + Rows - 1) / Rows;
    const auto start_of = [&](size_t panel) { return job.a.count * panel / panels; };
    const std::unique_ptr<float[]> storage(new float[job.a.count * padded + Lanes]);
    float* units = storage.get() + -reinterpret_cast<std::uintptr_t>(storage.get()) / sizeof(float) % Lanes;
    Block block;
    for (size_t panel = 0; panel < panels; ++panel) {
        const size_t start = start_of(panel), rows = start_of(panel + 1) - start;
        block.take<Lanes>({job.a.row(start), rows, size}, 0);
        for (size_t row = 0; row < rows; ++row)
            pack<Lanes>(block.rows[row], block.scales[row], size, units + start * padded + row * Lanes, rows);
    }
    float results[Rows * kBlock];
    for (size_t first = 0; first < job.b.count; first += kBlock) {
        block.take<Lanes>(job.b, first);
        for (size_t panel = 0; panel < panels; ++panel) {
            const size_t start = start_of(panel), rows = start_of(panel + 1) - start;
            tiles<Lanes, Rows>(units + start * padded, rows, block, size, results);
            for (size_t row = 0; row < rows; ++row) {
                float* scores = results + row * kBlock;
                for (size_t at = 0; at < block.count; ++at) {
                    const float value = scores[at] * block.scales[at], capped = value < 1 ? value : 1;
                    scores[at] = capped > -1 ? capped : -1;
                }
                job.sink.put(job.first + start + row, first, scores, block.count);
            }
        }
    }
}

struct Kernel {
    const char* name;
    size_t lanes;
    void (*score)(const Job&);
};

void score_scalar(const Job& job) { score<1, 2>(job); }
#if defined(__x86_64__)
__attribute__((target("avx512f"))) void score_avx512(const Job& job) { score<16, 6>(job); }
__attribute__((target("avx2,fma"))) void score_avx2(const Job& job) { score<8, 3>(job); }
#elif defined(__aarch64__)
void score_neon(const Job& job) { score<4, 6>(job); }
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
    static constexpr float kZeros[1] = {};
    if (a.size == 0) {  // No kernel takes vectors without values.
        for (size_t index = 0; index < a.count; ++index)
            for (size_t other = 0; other < b.count; ++other) sink.put(index, other, kZeros, 1);
        return;
    }
    const auto run = a.size < kernel().lanes ? score_scalar : kernel().score;
    const auto worth = static_cast<size_t>(static_cast<double>(a.count) * b.count * a.size / kWorkPerThread);
    const size_t threads = worth > 1 ? std::min({worth, a.count / kRowsPerThread + 1, usable_cores()}) : 1;
    const auto share = [&](size_t thread) {
        const size_t first = a.count * thread / threads, end = a.count * (thread + 1) / threads;
        run({{a.row(first), end - first, a.size}, b, first, sink});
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
        const float least = first == 0 ? bound(scores, count) : heap->score;
        int reaching = 0;  // Counted first, since that vectorises and most blocks have none.
        for (size_t at = 0; at < count; ++at) reaching += scores[at] >= least;
        for (size_t at = 0; reaching; ++at) {
            if (scores[at] < least) continue;
            --reaching;
            if (scores[at] > heap->score) replace_worst(heap, {scores[at], static_cast<std::int64_t>(first + at)});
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

    // A score that k of these reach, so that an empty heap need not take in all the lesser ones on the way.
    float bound(const float* scores, size_t count) const {
        constexpr size_t kGroups = 16;
        float tops[kGroups], found = -1;
        std::fill_n(tops, kGroups, -1.0f);
        for (size_t at = 0; at + kGroups <= count; at += kGroups)
#pragma GCC unroll 1  // Unrolled first, neither loop would vectorise.
            for (size_t group = 0; group < kGroups; ++group)
                tops[group] = scores[at + group] > tops[group] ? scores[at + group] : tops[group];
        unsigned reached[kGroups] = {};
        for (const float top : tops)
#pragma GCC unroll 1
            for (size_t group = 0; group < kGroups; ++group) reached[group] += top >= tops[group];
        for (size_t group = 0; group < kGroups; ++group) found = std::max(found, reached[group] >= k_ ? tops[group] : -1);
        return found;
    }

    void replace_worst(Match* heap, Match match) const {
        size_t hole = 0;
        for (size_t child = 1; child < k_; child = 2 * hole + 1) {
            child += child + 1 < k_ && heap[child] < heap[child + 1];
            if (!(match < heap[child])) break;
            heap[hole] = heap[child];
            hole = child;
        }
        heap[hole] = match;
    }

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
