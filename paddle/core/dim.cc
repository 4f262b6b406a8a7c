#include "paddle/core/dim.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "paddle/core/error.h"
#include "paddle/core/symbol_log.h"

namespace paddle {
namespace {

// An unknown Dim holds a tag and a number. Symbols need no table, so eager ops that make them
// (nonzero) leave nothing behind.
enum class Tag : uint8_t { kSymbol, kQuotient, kMinimum, kPolynomial };
constexpr int kTagShift = 60;
constexpr int64_t kSignedBit = int64_t{1} << 59;
constexpr int64_t kTypicalSize = 840;
// Far more than real sizes have. Products of sums would otherwise grow without bound.
constexpr size_t kMostTerms = 256;
constexpr size_t kMostFactors = 64;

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

// A model asks the same few questions about its sizes at every layer, and polynomials are slow.
// Each caller's lambda has its own table of recent answers.
template <class Compute>
auto remembered(int64_t a, int64_t b, const Compute& compute) {
  constexpr int kSlotBits = 10;
  using Answer = decltype(compute());
  thread_local std::vector<std::tuple<int64_t, int64_t, Answer>> recent(1 << kSlotBits);
  const uint64_t hash = (a * 0xff51afd7ed558ccdULL + b) * 0x9e3779b97f4a7c15ULL;
  auto& slot = recent[hash >> (64 - kSlotBits)];
  if (std::get<0>(slot) != a || std::get<1>(slot) != b) slot = {a, b, compute()};
  return std::get<Answer>(slot);
}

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

  // The symbols and the negative numbers that `dim` is made from.
  static std::vector<Dim> leaves(Dim dim) {
    if (dim.is_known() && dim.bits_ >= 0) return {};
    if (dim.is_known() || dim.is_symbol()) return {dim};
    return remembered(dim.bits_, 0, [&] {
      Symbols seen;
      std::vector<Dim> found;
      for (std::vector pending = {dim}; !pending.empty();) {
        const Dim next = pending.back();
        pending.pop_back();
        if (!seen.insert(next).second) continue;
        if (next.is_symbol() || (next.is_known() && next.bits_ < 0)) {
          found.push_back(next);
        } else if (!next.is_known()) {
          const auto [kind, a, b] = next.parts();
          pending.insert(pending.end(), {a, b});
        }
      }
      return found;
    });
  }

  const Terms& terms() const { return terms_; }

  void add(const Monomial& monomial, int64_t coefficient) {
    int64_t& total = terms_[monomial];
    total = (Dim(total) + coefficient).value();
    if (total == 0) terms_.erase(monomial);
    check<ErrorKind::kUncapturable>(terms_.size() <= kMostTerms && monomial.size() <= kMostFactors,
                                    "a size is too intricate a function of other sizes");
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

Dim Dim::fresh(bool is_signed) {
  return Polynomial::from_bits(
      encode(Tag::kSymbol, SymbolLog::next_number() | (is_signed ? kSignedBit : 0)));
}

bool Dim::is_symbol() const { return !is_known() && tag_of(bits_) == Tag::kSymbol; }

Dim::Parts Dim::parts() const {
  const int64_t number = number_of(bits_);
  const Tag tag = tag_of(bits_);
  if (tag == Tag::kSymbol) return {Kind::kSymbol, number & ~kSignedBit};
  if (tag != Tag::kPolynomial) {
    const auto [a, b] = operand_pairs.at(number);
    return {tag == Tag::kQuotient ? Kind::kQuotient : Kind::kMinimum, Polynomial::from_bits(a),
            Polynomial::from_bits(b)};
  }
  return remembered(bits_, 0, [&]() -> Parts {
    const Terms& terms = polynomials.at(number);
    auto [factors, coefficient] = std::pair<Monomial, int64_t>(*terms.rbegin());
    Polynomial last;
    if (terms.size() > 1) {
      last.add(factors, coefficient);
      return {Kind::kSum, last.to_dim(), *this - last.to_dim()};
    }
    const Dim factor = Polynomial::from_bits(factors.extract(factors.begin()).value());
    last.add(factors, coefficient);
    return {Kind::kProduct, factor, last.to_dim()};
  });
}

Dim Dim::of(Kind kind, Dim a, Dim b) {
  switch (kind) {
    case Kind::kSum: return a + b;
    case Kind::kProduct: return a * b;
    case Kind::kQuotient: return a / b;
    default: return min(a, b);
  }
}

bool Dim::is_nonnegative() const {
  return std::ranges::none_of(Polynomial::leaves(*this), [](Dim leaf) {
    return leaf.is_known() || (leaf.bits_ & kSignedBit) != 0;
  });
}

bool Dim::has_signed_symbol() const {
  return std::ranges::any_of(Polynomial::leaves(*this), [](Dim leaf) {
    return !leaf.is_known() && (leaf.bits_ & kSignedBit) != 0;
  });
}

int64_t Dim::typical() const { return is_known() ? bits_ : Substitution::typical()(*this).value(); }

void collect_symbols(Dim dim, Symbols& symbols) {
  for (Dim leaf : Polynomial::leaves(dim)) {
    if (!leaf.is_known()) symbols.insert(leaf);
  }
}

Substitution Substitution::typical() {
  Substitution substitution;
  substitution.typical_ = true;
  return substitution;
}

void Substitution::bind(Dim symbol, Dim value) {
  bound_[symbol.bits_] = value;
  evaluated_.clear();
}

Dim Substitution::evaluate(Dim dim) {
  if (dim.is_symbol()) {
    const auto found = bound_.find(dim.bits_);
    return found != bound_.end() ? found->second : typical_ ? kTypicalSize : dim;
  }
  if (const auto found = evaluated_.find(dim.bits_); found != evaluated_.end())
    return found->second;
  Dim value = 0;
  if (tag_of(dim.bits_) == Tag::kPolynomial) {
    for (const auto& [factors, coefficient] : polynomials.at(number_of(dim.bits_))) {
      Dim term = coefficient;
      for (int64_t factor : factors) term = term * evaluate(Polynomial::from_bits(factor));
      value = value + term;
    }
  } else {
    const auto [kind, a, b] = dim.parts();
    const Dim right = (*this)(b);
    // A made-up value must not fail where the real one would not.
    value = typical_ && kind == Dim::Kind::kQuotient && right == 0
                ? 0
                : Dim::of(kind, (*this)(a), right);
  }
  return evaluated_[dim.bits_] = value;
}

Dim Dim::symbolic_sum(Dim a, Dim b) {
  return remembered(a.bits_, b.bits_, [&] {
    Polynomial sum(a);
    const Polynomial addend(b);
    for (const auto& [monomial, coefficient] : addend.terms()) sum.add(monomial, coefficient);
    return sum.to_dim();
  });
}

Dim Dim::symbolic_product(Dim a, Dim b) {
  return remembered(a.bits_, b.bits_, [&] {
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
  });
}

Dim operator/(Dim a, Dim b) {
  check(b != 0, "cannot divide the size {} by zero", a);
  if (a.is_known() && b.is_known()) {
    return a.bits_ / b.bits_ - (a.bits_ % b.bits_ != 0 && (a.bits_ < 0) != (b.bits_ < 0));
  }
  if (a == b) return 1;
  const Dim whole =
      remembered(a.bits_, b.bits_, [&] { return Polynomial(a).exact_quotient(Polynomial(b)); });
  const Dim rest = a - whole * b;
  if (rest == 0) return whole;
  return whole +
         (rest.is_known() && b.is_known() ? rest / b : Polynomial::atom(Tag::kQuotient, rest, b));
}

Dim min(Dim a, Dim b) {
  if (a.is_known() && b.is_known()) return std::min(a.bits_, b.bits_);
  if (const Dim gap = a - b; gap.is_known()) return gap.bits_ < 0 ? a : b;
  if ((a - b).is_nonnegative()) return b;
  if ((b - a).is_nonnegative()) return a;
  if (a.bits_ > b.bits_) std::swap(a, b);
  return Polynomial::atom(Tag::kMinimum, a, b);
}

std::ostream& operator<<(std::ostream& out, Dim dim) {
  if (dim.is_known()) return out << dim.bits_;
  const Tag tag = tag_of(dim.bits_);
  const int64_t number = number_of(dim.bits_);
  if (tag == Tag::kSymbol) return out << 's' << (number & ~kSignedBit);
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

void Dim::not_known() const {
  fail<ErrorKind::kUncapturable>("the size {} is not known until the program runs", *this);
}

}  // namespace paddle
