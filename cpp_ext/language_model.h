// An interpolated token n-gram. export/inkgrade_export/recognizer/language_model.py writes its bytes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace inkgrade {

class LanguageModel {
public:
    // The latest tokens, a byte each and the newest lowest. Each is its class plus one: 0 is no token.
    using History = std::uint64_t;

    // Throws std::invalid_argument for bytes that are not a whole model.
    explicit LanguageModel(std::string_view bytes);

    static History extend(History history, int token) { return history << 8 | static_cast<History>(token + 1); }
    int classes() const { return static_cast<int>(unigrams_.size()); }
    float log_probability(History history, int token) const;
    // Of the whole text, with a space before and after it.
    double log_probability(const std::vector<int>& text, int space) const;

private:
    struct Slot {
        std::uint16_t fingerprint;  // 0 where empty; about one absent n-gram in 4,000 is taken for another
        std::uint8_t share;         // of its context's probability
        std::uint8_t backoff;       // what it leaves to shorter contexts, as a context itself
    };
    const Slot* find(History gram) const;

    std::uint32_t order_, buckets_;
    std::vector<float> unigrams_, floors_;
    std::vector<Slot> slots_;
};

}  // namespace inkgrade
