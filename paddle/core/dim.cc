#include "paddle/core/dim.h"

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "paddle/core/error.h"

namespace paddle {
namespace {

// An unknown Dim holds a tag and a number. Symbols need no table, so eager ops that make them
// (nonzero) leave nothing behind.
enum class Tag : uint8_t { kSymbol, kQuotient, kMinimum, kPolynomial };
constexpr int kTagShift = 60;

int64_t encode(Tag tag, int64_t number) {
  return std::numeric_limits<int64_t>::min() | int64_t{static_cast<int>(tag)} << kTagShift | number;
}
Tag tag_of(int64_t bits) { return static_cast<Tag>((bits >> kTagShift) & 3); }
int64_t number_of(int64_t bits) { return bits & ((int64_t{1} << kTagShift) - 1); }

template <class T>
class InternTable {
 public:
  int64_t intern(const T& value) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, added] = numbers_.try_emplace(value, values_.size());
    if (added) values_.push_back(&entry->first);
    return entry->second;
  }
  const T& at(int64_t number) {
    const std::scoped_lock lock(mutex_);
    return *values_[number];
  }

 private:
  std::mutex mutex_;
  std::map<T, int64_t> numbers_;
  std::vector<const T*> values_;
};

using Monomial = std::multiset<int64_t>;  // a product of atoms: symbols, quotients and minima
using Terms = std::map<Monomial, int64_t>;

InternTable<Terms> polynomials;
InternTable<std::pair<int64_t, int64_t>> operand_pairs;

}  // namespace

class Polynomial {
 public:
  Polynomial() = default;
  explicit Polynomial(Dim dim) {
    if (dim.is_known()) {
      add({}, dim.bits_);
    } else if (tag_of(dim.bits_) == Tag::kPolynomial) {
      terms_ = polynomials.at(number_of(dim.bits_));
    } else {
      add({dim.bits_}, 1);
    }
  }

  static Dim from_bits(int64_t bits) {
    Dim dim;
    dim.bits_ = bits;
    return dim;
  }
  static Dim atom(Tag tag, Dim a, Dim b) {
    return from_bits(encode(tag, operand_pairs.intern({a.bits_, b.bits_})));
  }

  const Terms& terms() const { return terms_; }

  void add(const Monomial& monomial, int64_t coefficient) {
    int64_t& total = terms_[monomial];
    total = (Dim(total) + coefficient).value();
    if (total == 0) terms_.erase(monomial);
  }

  Dim to_dim() const {
    if (terms_.empty()) return 0;
    const auto& [monomial, coefficient] = *terms_.begin();
    if (terms_.size() == 1 && monomial.empty()) return coefficient;
    if (terms_.size() == 1 && monomial.size() == 1 && coefficient == 1) {
      return from_bits(*monomial.begin());
    }
    return from_bits(encode(Tag::kPolynomial, polynomials.intern(terms_)));
  }

  // The terms that a one-term divisor divides exactly, divided by it.
  Dim exact_quotient(const Polynomial& divisor) const {
    if (divisor.terms_.size() != 1) return 0;
    const auto& [factors, scale] = *divisor.terms_.begin();
    Polynomial quotient;
    for (const auto& [monomial, coefficient] : terms_) {
      if (coefficient % scale != 0 || !std::ranges::includes(monomial, factors)) continue;
      Monomial rest;
      std::ranges::set_difference(monomial, factors, std::inserter(rest, rest.end()));
      quotient.add(rest, coefficient / scale);
    }
    return quotient.to_dim();
  }

 private:
  Terms terms_;
};

Dim Dim::fresh() {
  static std::atomic<int64_t> count = 0;
  return Polynomial::from_bits(encode(Tag::kSymbol, count++));
}

Dim Dim::symbolic_sum(Dim a, Dim b) {
  Polynomial sum(a);
  const Polynomial addend(b);
  for (const auto& [monomial, coefficient] : addend.terms()) sum.add(monomial, coefficient);
  return sum.to_dim();
}

Dim Dim::symbolic_product(Dim a, Dim b) {
  const Polynomial left(a);
  const Polynomial right(b);
  Polynomial product;
  for (const auto& [left_factors, left_scale] : left.terms()) {
    for (const auto& [right_factors, right_scale] : right.terms()) {
      Monomial factors = left_factors;
      factors.insert(right_factors.begin(), right_factors.end());
      product.add(factors, (Dim(left_scale) * right_scale).value());
    }
  }
  return product.to_dim();
}

Dim operator/(Dim a, Dim b) {
  check(b != 0, "cannot divide the size {} by zero", a);
  if (a.is_known() && b.is_known()) {
    return a.bits_ / b.bits_ - (a.bits_ % b.bits_ != 0 && (a.bits_ < 0) != (b.bits_ < 0));
  }
  if (a == b) return 1;
  const Dim whole = Polynomial(a).exact_quotient(Polynomial(b));
  const Dim rest = a - whole * b;
  if (rest == 0) return whole;
  return whole +
         (rest.is_known() && b.is_known() ? rest / b : Polynomial::atom(Tag::kQuotient, rest, b));
}

Dim min(Dim a, Dim b) {
  if (a.is_known() && b.is_known()) return std::min(a.bits_, b.bits_);
  if (const Dim gap = a - b; gap.is_known()) return gap.bits_ < 0 ? a : b;
  if (a.bits_ > b.bits_) std::swap(a, b);
  return Polynomial::atom(Tag::kMinimum, a, b);
}

std::ostream& operator<<(std::ostream& out, Dim dim) {
  if (dim.is_known()) return out << dim.bits_;
  const Tag tag = tag_of(dim.bits_);
  const int64_t number = number_of(dim.bits_);
  if (tag == Tag::kSymbol) return out << 's' << number;
  if (tag != Tag::kPolynomial) {
    const auto [a, b] = operand_pairs.at(number);
    return out << (tag == Tag::kQuotient ? "div(" : "min(") << Polynomial::from_bits(a) << ", "
               << Polynomial::from_bits(b) << ')';
  }
  const char* plus = "";
  for (const auto& [monomial, coefficient] : polynomials.at(number)) {
    out << std::exchange(plus, " + ");
    const char* times = "";
    if (coefficient != 1 || monomial.empty()) out << std::exchange(times, "*") << coefficient;
    for (int64_t atom : monomial) out << std::exchange(times, "*") << Polynomial::from_bits(atom);
  }
  return out;
}

void Dim::overflow() { fail("a size is too big: it does not fit in 63 bits"); }

void Dim::not_known() const { fail("the size {} is not known until the program runs", *this); }

}  // namespace paddle
