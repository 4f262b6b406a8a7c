#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "paddle/core/dim.h"

namespace paddle {

// A product of symbols, quotients and minima, in Dim::Order.
using Monomial = std::vector<Dim>;

struct MonomialOrder {
  bool operator()(const Monomial& a, const Monomial& b) const {
    return std::ranges::lexicographical_compare(a, b, Dim::Order());
  }
};
// The coefficient of each monomial.
using Terms = std::map<Monomial, int64_t, MonomialOrder>;

// What an unknown Dim that is no symbol stands for.
struct Formula {
  Dim::Kind kind;
  Dim a, b;     // of a quotient or a minimum
  Terms terms;  // of a sum, which here is any polynomial

  bool operator==(const Formula&) const = default;
};

// The bits of an unknown Dim: a symbol's number, or the address of a shared formula. Symbols need
// no table, so they are cheap for the eager ops that make them, such as nonzero.
class Unknown {
 public:
  static Dim intern(Formula formula);
  static const Formula& formula(const Dim& dim);

  static int64_t symbol_number(const Dim& symbol);
  static bool is_signed(const Dim& symbol);

  // Another owner of a live Dim's bits.
  static Dim share(int64_t bits);
  // How many formulas are alive.
  static size_t count();
};

}  // namespace paddle
