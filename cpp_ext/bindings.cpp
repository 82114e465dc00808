// The only file that knows Python. It checks shapes, and releases the GIL around the kernels.
// Those that take microseconds keep it: getting it back from another thread takes longer.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>

#include "beam_search.h"
#include "chain.h"
#include "cosine.h"
#include "likelihood.h"
#include "rivals.h"
#include "segment.h"

namespace py = pybind11;
using namespace inkgrade;

namespace {

// No forcecast: a float image silently truncated to bytes would read as a black page.
using Bytes = py::array_t<std::uint8_t, py::array::c_style>;
using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

constexpr py::ssize_t kLongestSide = 1 << 16;
constexpr py::ssize_t kBriefSteps = 20000;

void require(bool condition, const char* message) {
    if (!condition) throw py::value_error(message);
}

template <typename Work>
auto without_gil(Work work) {
    py::gil_scoped_release released;
    return work();
}

template <typename Number, typename Item>
py::array_t<Number> to_array(const std::vector<Item>& items, std::vector<py::ssize_t> shape) {
    py::array_t<Number> array(std::move(shape));
    if (!items.empty()) std::memcpy(array.mutable_data(), items.data(), items.size() * sizeof(Item));
    return array;
}

template <typename Item>
py::ssize_t count(const std::vector<Item>& items) {
    return static_cast<py::ssize_t>(items.size());
}

ImageView view_of(const Bytes& image) {
    require(image.ndim() == 2, "an image must have two dimensions");
    require(image.size() > 0, "the image is empty");
    require(std::max(image.shape(0), image.shape(1)) <= kLongestSide, "the image is too large");
    return {image.data(), static_cast<int>(image.shape(1)), static_cast<int>(image.shape(0))};
}

py::array_t<std::uint8_t> to_array(const Image& image) {
    return to_array<std::uint8_t>(image.pixels, {image.height, image.width});
}

StripRules rules_for(int height, bool tight) {
    require(height >= 8 && height <= 512, "height must be from 8 to 512");
    return {height, tight};
}

py::list to_list(const std::vector<Strip>& strips) {
    py::list lines;
    for (const Strip& strip : strips)
        lines.append(py::make_tuple(to_array(strip.ink), to_array<float>(strip.columns, {count(strip.columns)}),
                                    to_array<int>(strip.words, {count(strip.words), 4}),
                                    to_array<int>(strip.polygon, {count(strip.polygon), 2}), strip.crossed_out));
    return lines;
}

py::tuple page_strips(const Bytes& grey, int height, bool tight) {
    const ImageView view = view_of(grey);
    const StripRules rules = rules_for(height, tight);
    const PageLines page = without_gil([&] { return segment_page(view, rules); });
    return py::make_tuple(to_list(page.strips), page.skew);
}

py::list line_strips(const Bytes& grey, int height, bool tight) {
    const ImageView view = view_of(grey);
    const StripRules rules = rules_for(height, tight);
    return to_list(without_gil([&] { return segment_line(view, rules); }));
}

py::array_t<std::uint8_t> ink_contrast(const Bytes& grey, int window, int offset) {
    const ImageView view = view_of(grey);
    require(window >= 1 && window <= 255, "window must be from 1 to 255");
    require(offset >= 0 && offset <= 255, "offset must be from 0 to 255");
    Ink ink;
    without_gil([&] { threshold_ink(view, {window, offset, false}, ink); });
    return to_array(ink.contrast);
}

py::array_t<int> contour_boxes(const Bytes& ink) {
    const ImageView view = view_of(ink);
    std::vector<std::array<int, 5>> boxes;
    for (const Contour& contour : without_gil([&] { return find_contours(view, 0); }))
        boxes.push_back({contour.box.left, contour.box.top, contour.box.right, contour.box.bottom, contour.area});
    return to_array<int>(boxes, {count(boxes), 5});
}

void bind_segmentation(py::module_& module) {
    using namespace py::literals;
    module.def("segment_page", page_strips, "grey"_a, "height"_a, "tight"_a = false);
    module.def("segment_line", line_strips, "grey"_a, "height"_a, "tight"_a = false);
    module.def("ink_contrast", ink_contrast, "grey"_a, "window"_a, "offset"_a);
    module.def("contour_boxes", contour_boxes, "ink"_a);
}

std::pair<Vectors, Vectors> views_of(const Floats& a, const Floats& b) {
    require(a.ndim() == 2 && b.ndim() == 2, "vectors must come as two dimensions, one vector a row");
    require(a.shape(1) == b.shape(1), "both sets of vectors must have the same length");
    const auto size = static_cast<std::size_t>(a.shape(1));
    return {{a.data(), static_cast<std::size_t>(a.shape(0)), size},
            {b.data(), static_cast<std::size_t>(b.shape(0)), size}};
}

py::array_t<float> all_scores(const Floats& a, const Floats& b) {
    const auto views = views_of(a, b);
    py::array_t<float> scores({a.shape(0), b.shape(0)});
    float* out = scores.mutable_data();
    without_gil([&] { cosine(views.first, views.second, out); });
    return scores;
}

py::tuple best_scores(const Floats& a, const Floats& b, py::ssize_t k) {
    const auto views = views_of(a, b);
    require(k >= 1, "k must be at least 1");
    k = std::min(k, b.shape(0));
    py::array_t<std::int64_t> indices({a.shape(0), k});
    py::array_t<float> scores({a.shape(0), k});
    std::int64_t* indices_out = indices.mutable_data();
    float* scores_out = scores.mutable_data();
    without_gil([&] { cosine_top_k(views.first, views.second, k, indices_out, scores_out); });
    return py::make_tuple(indices, scores);
}

void bind_cosine(py::module_& module) {
    using namespace py::literals;
    module.def("cosine", all_scores, "a"_a, "b"_a);
    module.def("cosine_top_k", best_scores, "a"_a, "b"_a, "k"_a);
    module.def("cosine_kernel", cosine_kernel);
}

LogProbs frames_of(const Floats& scores) {
    require(scores.ndim() == 2, "the scores must have two dimensions, frames and classes");
    require(scores.shape(1) >= 1, "the scores must have a class");
    require(std::max(scores.shape(0), scores.shape(1)) <= kLongestSide, "the scores are too large");
    const LogProbs view{scores.data(), static_cast<int>(scores.shape(0)), static_cast<int>(scores.shape(1))};
    int sound = 1;  // With no early exit, so that it vectorises.
    for (const float* value = view.values; value != view.row(view.frames); ++value) sound &= *value < INFINITY;
    require(sound, "the scores must not hold NaN or positive infinity");
    return view;
}

void require_classes(const std::vector<int>& tokens, py::ssize_t classes) {
    require(std::all_of(tokens.begin(), tokens.end(), [&](int token) { return token >= 0 && token < classes; }),
            "every token must be a class");
}

py::tuple to_python(const Reading& reading) {
    const py::ssize_t length = count(reading.classes);
    return py::make_tuple(to_array<int>(reading.classes, {length}), to_array<int>(reading.frames, {length}),
                          to_array<float>(reading.probabilities, {length}));
}

py::object to_python(const std::vector<std::vector<int>>& texts) { return py::cast(texts); }

template <auto Search>
py::object search(const Floats& log_probs, int blank, int space, const LanguageModel* lm, float weight, float bonus,
                  int beam, const py::array_t<bool, py::array::c_style>& follows) {
    const LogProbs view = frames_of(log_probs);
    const int classes = view.classes;
    require(std::min(blank, space) >= 0 && std::max(blank, space) < classes, "blank and space must be classes");
    require(follows.ndim() == 2 && follows.shape(0) == classes && follows.shape(1) == classes,
            "follows must have a row and a column for each class");
    require(!lm || lm->classes() == classes, "the language model is for another alphabet");
    require(beam >= 1 && beam <= 1024, "beam must be from 1 to 1024");
    require(std::abs(weight) <= 1e6f && std::abs(bonus) <= 1e6f, "weight and bonus must be within a million");
    const SearchRules rules{blank, space, lm, weight, bonus, beam, follows.data()};
    return to_python(without_gil([&] { return Search(view, rules); }));
}

py::array_t<double> text_priors(const LanguageModel& lm, const std::vector<std::vector<int>>& texts, int space) {
    require_classes({space}, lm.classes());
    for (const auto& text : texts) require_classes(text, lm.classes());
    std::vector<double> scores;
    for (const auto& text : texts) scores.push_back(lm.log_probability(text, space));
    return to_array<double>(scores, {count(scores)});
}

py::tuple pack_frames(const Floats& log_probs) {
    const LogProbs view = frames_of(log_probs);
    SparseFrames sparse = keep_likely(view);
    for (int& start : sparse.starts) start *= sizeof(Entry);
    return py::make_tuple(py::bytes(reinterpret_cast<const char*>(sparse.entries.data()), sparse.starts.back()),
                          to_array<int>(sparse.starts, {count(sparse.starts)}));
}

py::array_t<float> expand_frames(const py::bytes& packed, const std::vector<int>& fold) {
    const std::string_view bytes = packed;
    require(bytes.size() % sizeof(Entry) == 0, "the frames are damaged");
    require(!fold.empty(), "fold must have a place for each class");
    require_classes(fold, count(fold));
    std::vector<Entry> entries(bytes.size() / sizeof(Entry));
    if (!bytes.empty()) std::memcpy(entries.data(), bytes.data(), bytes.size());
    const std::vector<float> probabilities = expand(entries, fold);
    return to_array<float>(probabilities, {count(probabilities) / count(fold), count(fold)});
}

py::array_t<double> text_likelihoods(const Floats& probabilities, int blank,
                                     const std::vector<std::vector<int>>& texts) {
    const LogProbs view = frames_of(probabilities);
    require_classes({blank}, view.classes);
    py::ssize_t steps = 0;
    for (const auto& text : texts) {
        require_classes(text, view.classes);
        steps += view.frames * (count(text) + 1);
    }
    std::vector<double> scores;
    const auto score = [&] {
        for (const auto& text : texts) scores.push_back(text_likelihood(view, blank, text));
    };
    steps < kBriefSteps ? score() : without_gil(score);
    return to_array<double>(scores, {count(scores)});
}

py::tuple weigh_rivals(const Floats& probabilities, int blank, const Text& word, const std::vector<Text>& generated,
                       const std::vector<Text>& readings, double margin) {
    const LogProbs view = frames_of(probabilities);
    require_classes({blank}, view.classes);
    require_classes(word, view.classes);
    for (const auto* texts : {&generated, &readings})
        for (const Text& text : *texts) require_classes(text, view.classes);
    std::vector<Text> texts;
    std::vector<int> origins;
    std::vector<std::array<double, 5>> features;
    for (Rival& rival : without_gil([&] { return find_rivals(view, blank, word, generated, readings, margin); })) {
        const Text& text = texts.emplace_back(std::move(rival.text));
        const bool same_ending = text.empty() || word.empty() ? text == word : text.back() == word.back();
        origins.push_back(rival.origin);
        features.push_back({rival.likelihood, 1.0 * rival.edits, 1.0 * (rival.origin >= 0), 1.0 * !same_ending,
                            1.0 * (count(text) - count(word))});
    }
    return py::make_tuple(texts, origins, to_array<double>(features, {count(features), 5}));
}

void bind_decoding(py::module_& module) {
    using namespace py::literals;
    py::class_<LanguageModel>(module, "LanguageModel")
        .def(py::init([](const py::bytes& data) { return LanguageModel(std::string(data)); }), "data"_a)
        .def("log_probabilities", text_priors, "texts"_a, "space"_a);
    module.def("beam_search", search<beam_search>, "log_probs"_a, "blank"_a, "space"_a, "lm"_a, "weight"_a, "bonus"_a,
               "beam"_a, "follows"_a);
    module.def("best_texts", search<best_texts>, "log_probs"_a, "blank"_a, "space"_a, "lm"_a, "weight"_a, "bonus"_a,
               "beam"_a, "follows"_a);
    module.def("pack_frames", pack_frames, "log_probs"_a);
    module.def("expand_frames", expand_frames, "packed"_a, "fold"_a);
    module.def("text_likelihoods", text_likelihoods, "probabilities"_a, "blank"_a, "texts"_a);
    module.def("find_rivals", weigh_rivals, "probabilities"_a, "blank"_a, "word"_a, "generated"_a, "readings"_a,
               "margin"_a);
}

py::tuple walk_chain(const std::array<Doubles, 5>& steps, const std::array<Doubles, 2>& moves) {
    require(steps[0].ndim() == 2 && steps[0].shape(1) >= 1, "the weights must have two dimensions and a state");
    const py::ssize_t length = steps[0].shape(0), states = steps[0].shape(1);
    const auto values = [&](const Doubles& table, py::ssize_t rows) {
        require(table.ndim() == 2 && table.shape(0) == rows && table.shape(1) == states, "the weights' shapes differ");
        return table.data();
    };
    const Chain chain{static_cast<std::size_t>(length), static_cast<std::size_t>(states),
                      values(steps[0], length),         values(steps[1], length),
                      values(steps[2], length),         values(steps[3], length),
                      values(steps[4], length),         values(moves[0], states),
                      values(moves[1], states)};
    py::array_t<double> open({length, states}), begun({length, states});
    double *open_out = open.mutable_data(), *begun_out = begun.mutable_data();
    without_gil([&] { forward_backward(chain, open_out, begun_out); });
    return py::make_tuple(open, begun);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
    bind_segmentation(module);
    bind_cosine(module);
    bind_decoding(module);
    module.def("forward_backward", walk_chain, py::arg("steps"), py::arg("moves"));
}
