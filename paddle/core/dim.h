#pragma once

#include <cstdint>
#include <iosfwd>
#include <limits>
#include <set>
#include <unordered_map>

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
  // A new unknown, equal to no other. A size is never negative, but a tensor's element may be.
  static Dim fresh(bool is_signed = false);

  bool is_known() const { return bits_ >= kLowestKnown; }
  int64_t value() const {
    if (!is_known()) [[unlikely]]
      not_known();
    return bits_;
  }

  // How an unknown is made from simpler parts. A symbol has its number in `a`.
  enum class Kind : uint8_t { kSymbol, kSum, kProduct, kQuotient, kMinimum };
  struct Parts;
  Parts parts() const;
  static Dim of(Kind kind, Dim a, Dim b);

  bool is_symbol() const;
  // Whether that is certain.
  bool is_nonnegative() const;
  bool has_signed_symbol() const;
  // Its value if all symbols are one large number with many divisors.
  int64_t typical() const;

  bool operator==(const Dim&) const = default;
  // For containers alone: it says nothing of which size is larger.
  struct Order {
    bool operator()(Dim a, Dim b) const { return a.bits_ < b.bits_; }
  };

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
  friend class Substitution;
  static constexpr int64_t kLowestKnown = std::numeric_limits<int64_t>::min() / 2;

  static Dim symbolic_sum(Dim a, Dim b);
  static Dim symbolic_product(Dim a, Dim b);
  [[noreturn]] static void overflow();
  [[noreturn]] void not_known() const;

  int64_t bits_ = 0;
};

struct Dim::Parts {
  Kind kind;
  Dim a, b;
};

using Symbols = std::set<Dim, Dim::Order>;
void collect_symbols(Dim dim, Symbols& symbols);

// Gives symbols values, which may be symbolic themselves. Other symbols stay as they are.
class Substitution {
 public:
  Substitution() = default;
  static Substitution typical();

  bool binds(Dim symbol) const { return bound_.contains(symbol.bits_); }
  void bind(Dim symbol, Dim value);
  Dim operator()(Dim dim) { return dim.is_known() ? dim : evaluate(dim); }

 private:
  Dim evaluate(Dim dim);

  bool typical_ = false;
  std::unordered_map<int64_t, Dim> bound_;
  std::unordered_map<int64_t, Dim> evaluated_;  // parts are shared, so a plain walk is exponential
};

// Shape rules reject only what is certainly wrong. The rest is checked when sizes are bound.
inline bool may_equal(Dim a, Dim b) {
  return a == b || a.is_known() != b.is_known() || !(a - b).is_known();
}
inline bool may_be_at_most(Dim a, Dim b) {
  if (a.is_known() != b.is_known()) return true;
  const Dim slack = b - a;
  return !slack.is_known() || slack.value() >= 0;
}

}  // namespace paddle
