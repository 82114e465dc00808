#include "threshold.h"

namespace inkgrade {

Ink threshold_ink(ImageView grey, int window, int offset) {
    const int width = grey.width, height = grey.height, radius = window / 2;
    Ink ink{Image(width, height), Image(width, height)};
    const auto row_at = [&](int y) { return grey.row(std::clamp(y, 0, height - 1)); };

    std::vector<std::uint16_t> column_sums(width, 0), blur_columns(width + 2);
    std::vector<std::uint32_t> running(width + window + 1);
    std::vector<std::uint8_t> means(width);
    // Without __restrict every byte store might alias these, and no loop below would vectorise.
    std::uint16_t* __restrict sums = column_sums.data();
    std::uint16_t* __restrict blur = blur_columns.data();
    std::uint32_t* __restrict prefix = running.data();
    std::uint8_t* __restrict mean = means.data();

    for (int y = -radius - 1; y < radius; ++y) {
        const std::uint8_t* row = row_at(y);
        for (int x = 0; x < width; ++x) sums[x] += row[x];
    }
    const float per_pixel = 1.0f / static_cast<float>(window * window);
    for (int y = 0; y < height; ++y) {
        const std::uint8_t *entering = row_at(y + radius), *leaving = row_at(y - radius - 1);
        for (int x = 0; x < width; ++x) sums[x] += entering[x] - leaving[x];

        std::uint32_t total = 0;
        for (int x = 0; x < radius; ++x) prefix[x + 1] = total += sums[0];
        for (int x = 0; x < width; ++x) prefix[radius + x + 1] = total += sums[x];
        for (int x = 0; x < radius; ++x) prefix[radius + width + x + 1] = total += sums[width - 1];
        for (int x = 0; x < width; ++x) {
            const auto sum = static_cast<std::int32_t>(prefix[x + window] - prefix[x]);
            mean[x] = static_cast<std::uint8_t>(static_cast<float>(sum) * per_pixel + 0.5f);
        }

        const std::uint8_t *above = row_at(y - 1), *here = grey.row(y), *below = row_at(y + 1);
        for (int x = 0; x < width; ++x) blur[x + 1] = above[x] + 2 * here[x] + below[x];
        blur[0] = blur[1];
        blur[width + 1] = blur[width];

        std::uint8_t* __restrict contrast = ink.contrast.row(y);
        std::uint8_t* __restrict darkness = ink.darkness.row(y);
        const auto limit = static_cast<std::int16_t>(offset);
        for (int x = 0; x < width; ++x) {
            const std::uint16_t weighted = blur[x] + 2 * blur[x + 1] + blur[x + 2] + 8;
            const std::int16_t depth = mean[x] - (weighted >> 4);
            contrast[x] = depth > limit ? depth : 0;
        }
        for (int x = 0; x < width; ++x) darkness[x] = std::max(mean[x], here[x]) - here[x];
    }
    return ink;
}

}  // namespace inkgrade
