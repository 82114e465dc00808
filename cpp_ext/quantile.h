// Weighted quantiles, for measures of a page that a few odd marks must not move.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace inkgrade {

// Values and their weights.
using Weighted = std::vector<std::pair<float, float>>;

inline float quantile(Weighted values, float share) {
    std::sort(values.begin(), values.end());
    float remaining = 0;
    for (const auto& value : values) remaining += share * value.second;
    for (const auto& [value, weight] : values)
        if ((remaining -= weight) <= 0) return value;
    return values.empty() ? 0 : values.back().first;
}

}  // namespace inkgrade
