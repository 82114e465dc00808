#include "language_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

namespace inkgrade {
namespace {

struct Header {
    char magic[4];
    std::uint32_t order, classes, buckets, slots;
};

// A slot holds each probability as a byte, which counts sixteenths of a halving.
const std::array<float, 256> kProbabilities = [] {
    std::array<float, 256> probabilities{};
    for (int code = 0; code < 256; ++code) probabilities[code] = std::exp2(code / -16.0f);
    return probabilities;
}();

void check(bool condition, const char* fault) {
    if (!condition) throw std::invalid_argument(std::string("the language model is damaged: ") + fault);
}

template <typename Item>
std::vector<Item> take(std::string_view& bytes, std::size_t count) {
    check(bytes.size() / sizeof(Item) >= count, "it is cut short");
    std::vector<Item> items(count);
    std::memcpy(items.data(), bytes.data(), count * sizeof(Item));
    bytes.remove_prefix(count * sizeof(Item));
    return items;
}

}  // namespace

LanguageModel::LanguageModel(std::string_view bytes) {
    const Header header = take<Header>(bytes, 1)[0];
    check(std::memcmp(header.magic, "ILM2", 4) == 0, "its format is unknown");
    check(header.order >= 1 && header.order <= 8, "its order is not from 1 to 8");
    check(header.classes >= 1 && header.classes <= 255, "its classes are not from 1 to 255");
    check(header.buckets >= 1 && header.buckets < header.slots, "its table has the wrong size");
    order_ = header.order;
    buckets_ = header.buckets;
    unigrams_ = take<float>(bytes, header.classes);
    floors_ = take<float>(bytes, header.classes);
    slots_ = take<Slot>(bytes, header.slots);
    check(bytes.empty(), "it has bytes left over");
    check(slots_.back().fingerprint == 0, "its table has no end");  // This is what stops every probe.
    for (const auto* values : {&unigrams_, &floors_})
        for (float value : *values) check(value > 0 && value <= 1, "a probability is out of range");
}

const LanguageModel::Slot* LanguageModel::find(History gram) const {
    std::uint64_t hash = gram * 0x9E3779B97F4A7C15ull;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93ull;
    const auto fingerprint = std::max<std::uint16_t>(static_cast<std::uint16_t>(hash >> 16), 1);
    for (const Slot* slot = &slots_[(hash >> 32) * buckets_ >> 32]; slot->fingerprint; ++slot)
        if (slot->fingerprint == fingerprint) return slot;
    return nullptr;
}

float LanguageModel::log_probability(History history, int token) const {
    float probability = unigrams_[token];
    for (std::uint32_t length = 1; length < order_ && history >> 8 * (length - 1); ++length) {
        const History context = history & ((History{1} << 8 * length) - 1);
        const Slot* known = find(context);
        if (!known) break;
        probability *= kProbabilities[known->backoff];
        if (const Slot* gram = find(extend(context, token))) probability += kProbabilities[gram->share];
    }
    return std::log(std::max(probability, floors_[token]));
}

double LanguageModel::log_probability(const std::vector<int>& text, int space) const {
    History history = extend(0, space);
    double total = 0;
    for (int token : text) {
        total += log_probability(history, token);
        history = extend(history, token);
    }
    return total + log_probability(history, space);
}

}  // namespace inkgrade
