#include "paddle/backends/cpu/linalg/rotations.h"

namespace paddle::cpu {
namespace {

// Two or three are usual.
constexpr int64_t kMostSweepsPerValue = 40;

// The rotation that takes (x, y) to (length, 0).
struct Givens {
  Givens(double x, double y) {
    const double square = x * x + y * y;
    length = square > 1e-290 ? std::sqrt(square) : std::hypot(x, y);
    if (length == 0) return;
    cosine = x / length;
    sine = y / length;
  }

  Rotation of(int64_t a, int64_t b) const { return {a, b, cosine, sine}; }
  void turn(double& x, double& y) const {
    std::tie(x, y) = std::pair(cosine * x + sine * y, cosine * y - sine * x);
  }

  double length, cosine = 1, sine = 0;
};

// Wilkinson's shift: the eigenvalue of [[a, b], [b, c]] that is nearer to c.
double shift_for(double a, double b, double c) {
  const double half = (a - c) / 2;
  return c - b * b / (half + std::copysign(std::sqrt(half * half + b * b), half));
}

// Whether an item is lost in rounding. It is judged beside its neighbours, so that the small values
// of a badly scaled matrix keep their digits. The floor keeps a shift's fourth powers in range.
bool is_negligible(double item, double neighbour, double other) {
  constexpr double kRounding = std::numeric_limits<double>::epsilon() / 2;
  return std::abs(item) <= std::max(kRounding * (std::abs(neighbour) + std::abs(other)), 1e-60);
}

// Calls `sweep(first, last)` on the last block with nothing negligible beside its diagonal, until
// there is none.
template <class Sweep>
bool iterate(const Band& band, const Sweep& sweep) {
  const double* d = band.diagonal.data();
  int64_t sweeps = 0;
  for (int64_t last = band.size - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(band.beside[first - 1], d[first - 1], d[first])) --first;
    if (first > 0) band.beside[first - 1] = 0;
    if (first == last) {
      --last;
    } else if (++sweeps > kMostSweepsPerValue * band.size) {
      return false;
    } else {
      sweep(first, last);
    }
  }
  return true;
}

// By selection, which moves each vector once.
template <class Order>
void sort_values(const Band& band, const Order& order, std::initializer_list<Basis*> bases) {
  double* values = band.diagonal.data();
  for (int64_t i = 0; i < band.size; ++i) {
    const int64_t next = std::min_element(values + i, values + band.size, order) - values;
    if (next == i) continue;
    std::swap(values[i], values[next]);
    for (Basis* basis : bases) basis->swap(i, next);
  }
}

// Where the diagonal has a 0 at `zero`, rotations can clear that row, or in the last one that
// column. The block then falls apart.
void split_at(int64_t zero, int64_t first, int64_t last, const Band& band, Basis& u, Basis& v) {
  const bool clears_row = zero < last;
  const int64_t step = clears_row ? 1 : -1;
  // The item that links position i to the next one on the way.
  const auto link = [&](int64_t i) -> double& { return band.beside[clears_row ? i : i - 1]; };
  band.diagonal[zero] = 0;
  double stray = std::exchange(link(zero), 0);
  for (int64_t i = zero + step;; i += step) {
    const Givens rotation(band.diagonal[i], stray);
    band.diagonal[i] = rotation.length;
    (clears_row ? u : v).rotate(rotation.of(i, zero));
    if (i == (clears_row ? last : first)) return;
    rotation.turn(link(i), stray = 0);
  }
}

}  // namespace

void Basis::rotate(const Rotation& rotation) {
  constexpr int64_t kPendingSweeps = 32;
  if (!vectors_.data) return;
  pending_.push_back(rotation);
  if (std::ssize(pending_) == kPendingSweeps * vectors_.cols) catch_up();
}

void Basis::catch_up() {
  using column_kernels::kStripRows;
  balanced_for(ceil_div(vectors_.last_row, kStripRows), std::ssize(pending_) * kStripRows,
               [&](int64_t begin, int64_t end) {
                 for (Panel<double> strip = vectors_; begin < end; ++begin) {
                   strip.first_row = begin * kStripRows;
                   strip.last_row = std::min(strip.first_row + kStripRows, vectors_.last_row);
                   column_kernels::rotate(pending_, strip);
                 }
               });
  pending_.clear();
}

void Basis::negate(int64_t col) {
  for (double& item : column(col)) item = -item;
}

void Basis::swap(int64_t a, int64_t b) { std::ranges::swap_ranges(column(a), column(b)); }

bool find_eigenvalues(const Band& band, Basis q) {
  double* d = band.diagonal.data();
  double* e = band.beside.data();
  const bool converged = iterate(band, [&](int64_t first, int64_t last) {
    double x = d[first] - shift_for(d[last - 1], e[last - 1], d[last]);
    double bulge = e[first];
    for (int64_t k = first; k < last; ++k) {
      const Givens rotation(x, bulge);
      q.rotate(rotation.of(k, k + 1));
      if (k > first) e[k - 1] = rotation.length;
      const double mixed = rotation.sine * (d[k + 1] - d[k]) + 2 * rotation.cosine * e[k];
      d[k] += rotation.sine * mixed;
      d[k + 1] -= rotation.sine * mixed;
      x = e[k] = rotation.cosine * mixed - e[k];
      if (k + 1 < last) rotation.turn(bulge = 0, e[k + 1]);
    }
  });
  q.catch_up();
  sort_values(band, std::less(), {&q});
  return converged;
}

bool find_singular_values(const Band& band, Basis u, Basis v) {
  double* d = band.diagonal.data();
  double* e = band.beside.data();
  const bool converged = iterate(band, [&](int64_t first, int64_t last) {
    for (int64_t k = last; k >= first; --k) {
      if (is_negligible(d[k], k > first ? e[k - 1] : 0, k < last ? e[k] : 0))
        return split_at(k, first, last, band, u, v);
    }
    const auto gram = [&](int64_t k) {
      return d[k] * d[k] + (k > first ? e[k - 1] * e[k - 1] : 0);
    };
    double x = gram(first) - shift_for(gram(last - 1), d[last - 1] * e[last - 1], gram(last));
    double bulge = d[first] * e[first];
    for (int64_t k = first; k < last; ++k) {
      const Givens right(x, bulge);
      v.rotate(right.of(k, k + 1));
      if (k > first) e[k - 1] = right.length;
      right.turn(d[k], e[k]);
      right.turn(bulge = 0, d[k + 1]);

      const Givens left(d[k], bulge);
      u.rotate(left.of(k, k + 1));
      d[k] = left.length;
      left.turn(e[k], d[k + 1]);
      if (k + 1 < last) left.turn(bulge = 0, e[k + 1]);
      x = e[k];
    }
  });
  u.catch_up();
  v.catch_up();
  for (int64_t i = 0; i < band.size; ++i) {
    if (d[i] < 0) v.negate(i);
    d[i] = std::abs(d[i]);
  }
  sort_values(band, std::greater(), {&u, &v});
  return converged;
}

}  // namespace paddle::cpu
