#include "paddle/core/dim.h"

#include "paddle/core/error.h"
#include "paddle/core/unknown.h"

namespace paddle {
namespace {

using Kind = Dim::Kind;

constexpr int64_t kTypicalSize = 840;
// Far more than real sizes have. Products of sums would otherwise grow without bound.
constexpr size_t kMostTerms = 256;
constexpr size_t kMostFactors = 64;

// A model asks the same few questions about its sizes at every layer, and polynomials are slow.
// Each caller's lambda has its own table of recent answers.
template <class Compute>
auto remembered(const Dim& a, const Dim& b, const Compute& compute) {
  constexpr int kSlotBits = 10;
  struct Slot {
    Dim a, b;
    decltype(compute()) answer;
  };
  thread_local std::vector<Slot> recent(1 << kSlotBits);
  const Dim::Hash hash;
  const uint64_t mixed = (hash(a) * 0xff51afd7ed558ccdULL + hash(b)) * 0x9e3779b97f4a7c15ULL;
  Slot& slot = recent[mixed >> (64 - kSlotBits)];
  if (slot.a != a || slot.b != b) slot = {a, b, compute()};
  return slot.answer;
}

bool is_polynomial(const Dim& dim) {
  return !dim.is_known() && !dim.is_symbol() && Unknown::formula(dim).kind == Kind::kSum;
}

class Polynomial {
 public:
  Polynomial() = default;
  explicit Polynomial(const Dim& dim) {
    if (dim.is_known()) {
      add({}, dim.value());
    } else if (is_polynomial(dim)) {
      terms_ = Unknown::formula(dim).terms;
    } else {
      add({dim}, 1);
    }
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
    if (terms_.size() == 1 && monomial.size() == 1 && coefficient == 1) return monomial[0];
    return Unknown::intern({.kind = Kind::kSum, .terms = terms_});
  }

  // The terms that a one-term divisor divides exactly, divided by it.
  Dim exact_quotient(const Polynomial& divisor) const {
    if (divisor.terms_.size() != 1) return 0;
    const auto& [factors, scale] = *divisor.terms_.begin();
    Polynomial quotient;
    for (const auto& [monomial, coefficient] : terms_) {
      if (coefficient % scale != 0 || !std::ranges::includes(monomial, factors, Dim::Order()))
        continue;
      Monomial rest;
      std::ranges::set_difference(monomial, factors, std::back_inserter(rest), Dim::Order());
      quotient.add(rest, coefficient / scale);
    }
    return quotient.to_dim();
  }

 private:
  Terms terms_;
};

// The symbols and the negative numbers that `dim` is made from.
std::vector<Dim> leaves(const Dim& dim) {
  if (dim.is_known() && dim.value() >= 0) return {};
  if (dim.is_known() || dim.is_symbol()) return {dim};
  return remembered(dim, 0, [&] {
    Symbols seen;
    std::vector<Dim> found;
    for (std::vector pending = {dim}; !pending.empty();) {
      const Dim next = pending.back();
      pending.pop_back();
      if (!seen.insert(next).second) continue;
      if (next.is_symbol() || (next.is_known() && next.value() < 0)) {
        found.push_back(next);
      } else if (!next.is_known()) {
        const auto [kind, a, b] = next.parts();
        pending.insert(pending.end(), {a, b});
      }
    }
    return found;
  });
}

}  // namespace

Dim::Parts Dim::parts() const {
  if (is_symbol()) return {Kind::kSymbol, Unknown::symbol_number(*this)};
  const Formula& formula = Unknown::formula(*this);
  if (formula.kind != Kind::kSum) return {formula.kind, formula.a, formula.b};
  return remembered(*this, 0, [&]() -> Parts {
    const auto& [factors, coefficient] = *formula.terms.rbegin();
    Polynomial last;
    if (formula.terms.size() > 1) {
      last.add(factors, coefficient);
      return {Kind::kSum, last.to_dim(), *this - last.to_dim()};
    }
    last.add({factors.begin() + 1, factors.end()}, coefficient);
    return {Kind::kProduct, factors[0], last.to_dim()};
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
  return std::ranges::none_of(
      leaves(*this), [](const Dim& leaf) { return leaf.is_known() || Unknown::is_signed(leaf); });
}

bool Dim::has_signed_symbol() const {
  return std::ranges::any_of(
      leaves(*this), [](const Dim& leaf) { return !leaf.is_known() && Unknown::is_signed(leaf); });
}

int64_t Dim::typical() const { return is_known() ? bits_ : Substitution::typical()(*this).value(); }

void collect_symbols(Dim dim, Symbols& symbols) {
  for (const Dim& leaf : leaves(dim)) {
    if (!leaf.is_known()) symbols.insert(leaf);
  }
}

Substitution Substitution::typical() {
  Substitution substitution;
  substitution.typical_ = true;
  return substitution;
}

void Substitution::bind(Dim symbol, Dim value) {
  bound_[symbol] = std::move(value);
  evaluated_.clear();
}

Dim Substitution::evaluate(const Dim& dim) {
  if (dim.is_symbol()) {
    const auto found = bound_.find(dim);
    return found != bound_.end() ? found->second : typical_ ? kTypicalSize : dim;
  }
  if (const auto found = evaluated_.find(dim); found != evaluated_.end()) return found->second;
  const auto& [kind, a, b, terms] = Unknown::formula(dim);
  Dim value = 0;
  if (kind == Kind::kSum) {
    for (const auto& [factors, coefficient] : terms) {
      Dim term = coefficient;
      for (const Dim& factor : factors) term = term * evaluate(factor);
      value = value + term;
    }
  } else {
    const Dim right = (*this)(b);
    // A made-up value must not fail where the real one would not.
    value =
        typical_ && kind == Kind::kQuotient && right == 0 ? 0 : Dim::of(kind, (*this)(a), right);
  }
  return evaluated_[dim] = value;
}

Dim Dim::symbolic_sum(int64_t a_bits, int64_t b_bits) {
  const Dim a = Unknown::share(a_bits);
  const Dim b = Unknown::share(b_bits);
  return remembered(a, b, [&] {
    Polynomial sum(a);
    const Polynomial addend(b);
    for (const auto& [monomial, coefficient] : addend.terms()) sum.add(monomial, coefficient);
    return sum.to_dim();
  });
}

Dim Dim::symbolic_product(int64_t a_bits, int64_t b_bits) {
  const Dim a = Unknown::share(a_bits);
  const Dim b = Unknown::share(b_bits);
  return remembered(a, b, [&] {
    const Polynomial left(a);
    const Polynomial right(b);
    Polynomial product;
    for (const auto& [left_factors, left_scale] : left.terms()) {
      for (const auto& [right_factors, right_scale] : right.terms()) {
        Monomial factors;
        std::ranges::merge(left_factors, right_factors, std::back_inserter(factors), Order());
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
  Dim whole = remembered(a, b, [&] { return Polynomial(a).exact_quotient(Polynomial(b)); });
  const Dim rest = a - whole * b;
  if (rest == 0) return whole;
  return whole +
         (rest.is_known() && b.is_known() ? rest / b : Unknown::intern({Kind::kQuotient, rest, b}));
}

Dim min(Dim a, Dim b) {
  if (a.is_known() && b.is_known()) return std::min(a.bits_, b.bits_);
  if (const Dim gap = a - b; gap.is_known()) return gap.bits_ < 0 ? a : b;
  if ((a - b).is_nonnegative()) return b;
  if ((b - a).is_nonnegative()) return a;
  if (Dim::Order()(b, a)) std::swap(a, b);
  return Unknown::intern({Kind::kMinimum, a, b});
}

std::ostream& operator<<(std::ostream& out, Dim dim) {
  if (dim.is_known()) return out << dim.bits_;
  if (dim.is_symbol()) return out << 's' << Unknown::symbol_number(dim);
  const auto& [kind, a, b, terms] = Unknown::formula(dim);
  if (kind != Kind::kSum)
    return out << (kind == Kind::kQuotient ? "div(" : "min(") << a << ", " << b << ')';
  const char* plus = "";
  for (const auto& [monomial, coefficient] : terms) {
    out << std::exchange(plus, " + ");
    const char* times = "";
    if (coefficient != 1 || monomial.empty()) out << std::exchange(times, "*") << coefficient;
    for (const Dim& factor : monomial) out << std::exchange(times, "*") << factor;
  }
  return out;
}

void Dim::overflow() { fail("a size is too big: it does not fit in 63 bits"); }

void Dim::not_known(int64_t bits) {
  fail<ErrorKind::kUncapturable>("the size {} is not known until the program runs",
                                 Unknown::share(bits));
}

}  // namespace paddle
