#pragma once

#include <cstdint>
#include <iosfwd>
#include <limits>
#include <set>
#include <unordered_map>
#include <utility>

#include "paddle/core/small_vector.h"

namespace paddle {

// A size: an integer or, while a program is captured, a polynomial in symbols. Polynomials are
// kept in a canonical form and interned, so equal bits mean provably equal sizes. The last Dim
// that names one frees it.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t value) : bits_(value) {
    if (!is_known()) [[unlikely]]
      overflow();
  }
  Dim(const Dim& other) noexcept : bits_(other.bits_) {
    if (!is_known()) [[unlikely]]
      retain(bits_);
  }
  Dim(Dim&& other) noexcept : bits_(std::exchange(other.bits_, 0)) {}
  Dim& operator=(Dim other) noexcept {
    std::swap(bits_, other.bits_);
    return *this;
  }
  ~Dim() {
    if (!is_known()) [[unlikely]]
      release(bits_);
  }
  // A new unknown, equal to no other. A size is never negative, but a tensor's element may be.
  static Dim fresh(bool is_signed = false);

  bool is_known() const { return bits_ >= kLowestKnown; }
  int64_t value() const {
    if (!is_known()) [[unlikely]]
      not_known(bits_);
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
    bool operator()(const Dim& a, const Dim& b) const;
  };
  struct Hash {
    size_t operator()(const Dim& dim) const { return dim.bits_; }
  };

  friend Dim operator+(const Dim& a, const Dim& b) {
    if (!a.is_known() || !b.is_known()) [[unlikely]]
      return symbolic_sum(a.bits_, b.bits_);
    int64_t sum = 0;
    if (__builtin_add_overflow(a.bits_, b.bits_, &sum)) overflow();
    return sum;
  }
  friend Dim operator*(const Dim& a, const Dim& b) {
    if (!a.is_known() || !b.is_known()) [[unlikely]]
      return symbolic_product(a.bits_, b.bits_);
    int64_t product = 0;
    if (__builtin_mul_overflow(a.bits_, b.bits_, &product)) overflow();
    return product;
  }
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  // Rounds down.
  friend Dim operator/(Dim a, Dim b);
  friend Dim min(Dim a, Dim b);
  friend Dim max(Dim a, Dim b) { return a + b - min(a, b); }

  friend std::ostream& operator<<(std::ostream& out, Dim dim);

 private:
  friend class Unknown;
  static constexpr int64_t kLowestKnown = std::numeric_limits<int64_t>::min() / 2;

  // These take bits, so that a known size can stay in a register.
  [[gnu::cold]] static void retain(int64_t bits) noexcept;
  [[gnu::cold]] static void release(int64_t bits) noexcept;
  static Dim symbolic_sum(int64_t a, int64_t b);
  static Dim symbolic_product(int64_t a, int64_t b);
  [[noreturn]] static void not_known(int64_t bits);
  [[noreturn]] static void overflow();

  int64_t bits_ = 0;
};

template <>
inline constexpr bool kMovesAsBytes<Dim> = true;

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

  bool binds(const Dim& symbol) const { return bound_.contains(symbol); }
  void bind(Dim symbol, Dim value);
  Dim operator()(const Dim& dim) { return dim.is_known() ? dim : evaluate(dim); }

 private:
  Dim evaluate(const Dim& dim);

  bool typical_ = false;
  std::unordered_map<Dim, Dim, Dim::Hash> bound_;
  // Parts are shared, so a plain walk is exponential.
  std::unordered_map<Dim, Dim, Dim::Hash> evaluated_;
};

// Shape rules reject only what is certainly wrong. The rest is checked when sizes are bound.
inline bool may_equal(const Dim& a, const Dim& b) {
  return a == b || a.is_known() != b.is_known() || !(a - b).is_known();
}
inline bool may_be_at_most(const Dim& a, const Dim& b) {
  if (a.is_known() != b.is_known()) return true;
  const Dim slack = b - a;
  return !slack.is_known() || slack.value() >= 0;
}

}  // namespace paddle
