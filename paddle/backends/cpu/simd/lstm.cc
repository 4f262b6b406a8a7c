// Rows of a batch never meet in an LSTM. So each thread takes some rows through all steps, with no
// barrier, over weights that are packed once. With too few rows for that, threads share the units
// of each step, and each keeps its part of the weight in its own cache.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/lstm.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/gemm-inl.h"
#include "paddle/backends/cpu/simd/math-inl.h"
#include "paddle/ops/recurrent.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// The weight or its transpose [depth, parts * width], with panels of its own for each part.
template <class T>
class PackedWeight {
 public:
  PackedWeight(const Tensor& weight, Matrix<const T> matrix, int64_t depth, int64_t width,
               int64_t parts = 1)
      : depth_(depth),
        width_(width),
        cols_(parts * width),
        part_size_(packed_size<T>(depth, width)) {
    constexpr int64_t kCols = kPanelCols<T>;
    const int64_t panels = ceil_div(width, kCols);
    const auto pack = [&](std::byte* target) {
      parallel_for(parts * panels, depth * kCols, [&](int64_t begin, int64_t end) {
        for (int64_t panel = begin; panel < end; ++panel) {
          const int64_t first = panel % panels * kCols;
          pack_panels(matrix.at(0, panel / panels * width + first), depth,
                      std::min(kCols, width - first),
                      reinterpret_cast<T*>(target) + panel * kCols * depth);
        }
      });
    };
    copy_ = packed(weight, {depth, width, parts, matrix.row_stride}, parts * part_size_ * sizeof(T),
                   pack);
  }

  // result = start + x * weight, where all three have dense rows and `start` may be null. It makes
  // `cols` columns of one part from its column `first`, where a panel starts.
  void multiply(const T* x, const T* start, T* result, int64_t rows, int64_t part, int64_t first,
                int64_t cols) const {
    const T* panels =
        reinterpret_cast<const T*>(copy_->data()) + part * part_size_ + first * depth_;
    const int64_t col = part * width_ + first;
    multiply_few_rows<T>({x, depth_, 1}, panels, depth_ * kPanelCols<T>,
                         {start ? start + col : start, cols_, 1}, {result + col, cols_, 1}, rows,
                         depth_, cols);
  }

 private:
  int64_t depth_, width_, cols_, part_size_;
  Ref<Storage> copy_;
};

// Calls `body(first, rows)` on groups of rows that are few enough to stay in cache.
template <class Body>
void each_row_group(const Tensor& gates, const Body& body) {
  constexpr int64_t kMostRows = 8 * kTileRows;
  const int64_t cost = gates.size(0) * gates.size(2) * gates.size(2) / 16 + 1;
  parallel_for(gates.size(1), cost, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += kMostRows)
      body(row, std::min(kMostRows, end - row));
  });
}

template <class T>
HWY_INLINE void cell(T* gates, const T* old_c, T* c, T* h, int64_t hidden, int64_t units) {
  const auto activate = [=](T* values, auto function) PADDLE_VECTOR {
    each_vector<T>(units,
                   [=](auto at) PADDLE_VECTOR { at.store(values, function(at.load(values))); });
  };
  for (int gate : {0, 1, 3})
    activate(gates + gate * hidden, [](Vec<T> x) PADDLE_VECTOR { return math::sigmoid(x); });
  activate(gates + 2 * hidden, [](Vec<T> x) PADDLE_VECTOR { return math::tanh(x); });
  each_vector<T>(units, [=](auto at) PADDLE_VECTOR {
    const auto state = hn::MulAdd(at.load(gates + hidden), at.load(old_c),
                                  at.load(gates) * at.load(gates + 2 * hidden));
    at.store(c, state);
    at.store(h, at.load(gates + 3 * hidden) * math::tanh(state));
  });
}

// `dh` and `dc` arrive from the next step, and `dc` leaves for the previous one. The gradients
// from outside, `gh` and `gc`, may be null.
template <class T>
HWY_INLINE void cell_grad(const T* gates, const T* old_c, const T* c, const T* gh, const T* gc,
                          const T* dh, T* dc, T* dgates, int64_t hidden) {
  each_vector<T>(hidden, [=](auto at) PADDLE_VECTOR {
    const auto one = splat<T>(1);
    const auto input = at.load(gates);
    const auto forget = at.load(gates + hidden);
    const auto candidate = at.load(gates + 2 * hidden);
    const auto output = at.load(gates + 3 * hidden);
    const auto squashed = math::tanh(at.load(c));
    const auto to_h = gh ? at.load(dh) + at.load(gh) : at.load(dh);
    const auto to_c = hn::MulAdd(to_h * output, hn::NegMulAdd(squashed, squashed, one),
                                 gc ? at.load(dc) + at.load(gc) : at.load(dc));
    at.store(dgates, to_c * candidate * input * (one - input));
    at.store(dgates + hidden, to_c * at.load(old_c) * forget * (one - forget));
    at.store(dgates + 2 * hidden, to_c * input * hn::NegMulAdd(candidate, candidate, one));
    at.store(dgates + 3 * hidden, to_h * squashed * output * (one - output));
    at.store(dc, to_c * forget);
  });
}

template <class T>
void lstm(const Call& call) {
  const Tensor inputs = row_major(call.inputs[0]);
  const Tensor first_h = row_major(call.inputs[1]);
  const Tensor first_c = row_major(call.inputs[2]);
  const Tensor weight = row_major(call.inputs[3]);
  const int64_t batch = inputs.size(1);
  const int64_t hidden = weight.size(1);
  // With few rows, threads share the units of each step instead.
  const bool shares_units = batch <= 2 * thread_count() && hidden >= 128;
  const int parts = shares_units || hidden % 128 == 0 ? 4 : 1;
  const PackedWeight<T> packed(weight, {weight.data<T>(), 1, hidden}, hidden, 4 * hidden / parts,
                               parts);
  const T* x = inputs.data<T>();
  T* h = call.outputs[0].data<T>();
  T* c = call.outputs[1].data<T>();
  T* gates = call.outputs[2].data<T>();
  const auto advance = [&](int64_t step, int64_t first, int64_t rows, int64_t unit,
                           int64_t units) HWY_ATTR {
    const int64_t at = (step * batch + first) * hidden;
    const T* old_h = step == 0 ? first_h.data<T>() + at : h + at - batch * hidden;
    const T* old_c = step == 0 ? first_c.data<T>() + at : c + at - batch * hidden;
    for (int part = 0; part < parts; ++part) {
      // Each step starts with the weights that the one before left in cache.
      const int gate = step % 2 == 0 ? part : parts - 1 - part;
      packed.multiply(old_h, x + 4 * at, gates + 4 * at, rows, gate, unit, 4 * units / parts);
    }
    for (int64_t i = 0; i < rows * hidden; i += hidden) {
      cell(gates + 4 * (at + i) + unit, old_c + i + unit, c + at + i + unit, h + at + i + unit,
           hidden, units);
    }
  };
  constexpr int64_t kCols = kPanelCols<T>;
  if (shares_units) {
    for (int64_t step = 0; step < inputs.size(0); ++step) {
      parallel_for(ceil_div(hidden, kCols), 2 * hidden * kCols, [&](int64_t begin, int64_t end) {
        advance(step, 0, batch, begin * kCols, std::min(end * kCols, hidden) - begin * kCols);
      });
    }
    return;
  }
  each_row_group(inputs, [&](int64_t first, int64_t rows) {
    for (int64_t step = 0; step < inputs.size(0); ++step) advance(step, first, rows, 0, hidden);
  });
}

template <class T>
void lstm_grad(const Call& call) {
  Tensors inputs;
  for (const Tensor& input : call.inputs) inputs.push_back(row_major(input));
  const int64_t batch = inputs[0].size(1);
  const int64_t hidden = inputs[3].size(1);
  const PackedWeight<T> packed(inputs[3], {inputs[3].data<T>(), hidden, 1}, 4 * hidden, hidden);
  const T* gates = inputs[0].data<T>();
  const T* c = inputs[1].data<T>();
  const T* gh = data_or_null<T>(inputs[4]);
  const T* gc = data_or_null<T>(inputs[5]);
  T* dgates = call.outputs[0].data<T>();
  for (int state : {1, 2}) fill(call.outputs[state], 0);
  each_row_group(inputs[0], [&](int64_t first, int64_t rows) HWY_ATTR {
    T* dh = call.outputs[1].data<T>() + first * hidden;
    T* dc = call.outputs[2].data<T>() + first * hidden;
    for (int64_t step = inputs[0].size(0); step-- > 0;) {
      const int64_t at = (step * batch + first) * hidden;
      const T* old_c = step == 0 ? inputs[2].data<T>() + at : c + at - batch * hidden;
      for (int64_t i = 0; i < rows * hidden; i += hidden) {
        cell_grad(gates + 4 * (at + i), old_c + i, c + at + i, gh ? gh + at + i : gh,
                  gc ? gc + at + i : gc, dh + i, dc + i, dgates + 4 * (at + i), hidden);
      }
      packed.multiply(dgates + 4 * at, nullptr, dh, rows, 0, 0, hidden);
    }
  });
}

void register_kernels() {
  implement_floats<lstm<float>, lstm<double>>(ops::kLstm);
  implement_floats<lstm_grad<float>, lstm_grad<double>>(ops::kLstmGrad);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
