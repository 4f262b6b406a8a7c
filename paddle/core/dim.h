#pragma once

#include <cstdint>
#include <iosfwd>
#include <limits>

namespace paddle {

// A size: an integer or, while a program is captured, a polynomial in symbols. Polynomials are
// kept in a canonical form and interned, so equal bits mean provably equal sizes.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t value) : bits_(value) {
    if (!is_known()) [[unlikely]]
      overflow();
  }
  // A new unknown, equal to no other.
  static Dim fresh();

  bool is_known() const { return bits_ >= kLowestKnown; }
  int64_t value() const {
    if (!is_known()) [[unlikely]]
      not_known();
    return bits_;
  }

  bool operator==(const Dim&) const = default;

  friend Dim operator+(Dim a, Dim b) {
    if (!a.is_known() || !b.is_known()) [[unlikely]]
      return symbolic_sum(a, b);
    int64_t sum = 0;
    if (__builtin_add_overflow(a.bits_, b.bits_, &sum)) overflow();
    return sum;
  }
  friend Dim operator*(Dim a, Dim b) {
    if (!a.is_known() || !b.is_known()) [[unlikely]]
      return symbolic_product(a, b);
    int64_t product = 0;
    if (__builtin_mul_overflow(a.bits_, b.bits_, &product)) overflow();
    return product;
  }
  friend Dim operator-(Dim a, Dim b) { return a + b * -1; }
  // Rounds down.
  friend Dim operator/(Dim a, Dim b);
  friend Dim min(Dim a, Dim b);
  friend Dim max(Dim a, Dim b) { return a + b - min(a, b); }

  friend std::ostream& operator<<(std::ostream& out, Dim dim);

 private:
  friend class Polynomial;
  static constexpr int64_t kLowestKnown = std::numeric_limits<int64_t>::min() / 2;

  static Dim symbolic_sum(Dim a, Dim b);
  static Dim symbolic_product(Dim a, Dim b);
  [[noreturn]] static void overflow();
  [[noreturn]] void not_known() const;

  int64_t bits_ = 0;
};

// Shape rules reject only what is certainly wrong. The rest is checked when sizes are bound.
inline bool may_equal(Dim a, Dim b) { return a == b || !(a - b).is_known(); }
inline bool may_be_at_most(Dim a, Dim b) {
  const Dim slack = b - a;
  return !slack.is_known() || slack.value() >= 0;
}

}  // namespace paddle
