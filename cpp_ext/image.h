// Grey images and boxes, shared by the segmentation kernels.
#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <vector>

// Compiles a function of plain loops a second time for AVX2, and picks one at load. On ARM the
// compiler's default is NEON already. No fused multiply-add, so every x86 gives the same pixels.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define INKGRADE_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define INKGRADE_VECTORISED
#endif

namespace inkgrade {

// std::floor is a library call on plain x86-64.
inline int floor_of(float value) {
    const int whole = static_cast<int>(value);
    return whole - (value < whole);
}

// Borrowed pixels, row after row with no padding.
struct ImageView {
    const std::uint8_t* pixels;
    int width;
    int height;

    const std::uint8_t* row(int y) const { return pixels + static_cast<std::size_t>(y) * width; }
};

struct Image {
    int width = 0;
    int height = 0;
    std::vector<std::uint8_t> pixels;

    Image() = default;
    Image(int width, int height)
        : width(width), height(height), pixels(static_cast<std::size_t>(width) * height) {}

    // Keeps the memory, and leaves the pixels to be overwritten.
    void reshape(int new_width, int new_height) {
        width = new_width, height = new_height;
        pixels.resize(static_cast<std::size_t>(width) * height);
    }

    std::uint8_t* row(int y) { return pixels.data() + static_cast<std::size_t>(y) * width; }
    const std::uint8_t* row(int y) const { return view().row(y); }
    ImageView view() const { return {pixels.data(), width, height}; }
};

// `right` and `bottom` are one past the last pixel.
struct Box {
    int left = INT_MAX;
    int top = INT_MAX;
    int right = INT_MIN;
    int bottom = INT_MIN;

    int width() const { return right - left; }
    int height() const { return bottom - top; }
    float middle() const { return 0.5f * (left + right); }
    void include(const Box& other) {
        left = std::min(left, other.left);
        top = std::min(top, other.top);
        right = std::max(right, other.right);
        bottom = std::max(bottom, other.bottom);
    }
};

// A horizontal stretch of ink.
struct Run {
    int y;
    int left;
    int right;

    int length() const { return right - left; }
    float middle() const { return 0.5f * (left + right - 1); }
    Box box() const { return {left, y, right, y + 1}; }
};

}  // namespace inkgrade
