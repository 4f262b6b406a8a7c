#include "paddle/core/unknown.h"

#include <pthread.h>

#include <atomic>
#include <mutex>

#include "paddle/core/error.h"

namespace paddle {
namespace {

constexpr int64_t kUnknownBit = std::numeric_limits<int64_t>::min();
constexpr int64_t kFormulaBit = int64_t{1} << 61;
constexpr int64_t kSignedBit = int64_t{1} << 60;
// Formulas are evaluated and freed by recursion.
constexpr int kMostDepth = 2048;

struct Facts {
  std::atomic<int64_t> owners = 0;
  int64_t age = 0;  // orders formulas alike in every run, which addresses would not
  int depth = 0;
};

template <class Visit>
void each_operand(const Formula& formula, const Visit& visit) {
  visit(formula.a);
  visit(formula.b);
  for (const auto& [monomial, coefficient] : formula.terms) {
    for (const Dim& factor : monomial) visit(factor);
    visit(coefficient);
  }
}

struct FormulaHash {
  size_t operator()(const Formula& formula) const {
    auto hash = static_cast<size_t>(formula.kind);
    each_operand(formula, [&](const Dim& operand) {
      hash = (hash ^ Dim::Hash()(operand)) * 0x9e3779b97f4a7c15ULL;
    });
    return hash;
  }
};

using Formulas = std::unordered_map<Formula, Facts, FormulaHash>;

struct Table {
  std::mutex mutex;
  Formulas formulas;
  int64_t made = 0;
};

// Never destroyed, since static and thread-local sizes may outlive it.
Table& table() {
  static Table* const instance = [] {
    const auto unlock = [] { table().mutex.unlock(); };
    pthread_atfork([] { table().mutex.lock(); }, unlock, unlock);
    return new Table;
  }();
  return *instance;
}

bool is_formula(int64_t bits) { return bits >> 61 == (kUnknownBit | kFormulaBit) >> 61; }

Formulas::value_type& entry_at(int64_t bits) {
  return *std::bit_cast<Formulas::value_type*>(bits & (kFormulaBit - 1));
}

}  // namespace

Dim Unknown::intern(Formula formula) {
  int depth = 0;
  each_operand(formula, [&](const Dim& operand) {
    if (is_formula(operand.bits_)) depth = std::max(depth, entry_at(operand.bits_).second.depth);
  });
  check<ErrorKind::kUncapturable>(depth < kMostDepth,
                                  "a size is too intricate a function of other sizes");
  auto& [mutex, formulas, made] = table();
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = formulas.try_emplace(std::move(formula));
  if (is_new) {
    entry->second.age = made++;
    entry->second.depth = depth + 1;
  }
  return share(kUnknownBit | kFormulaBit | std::bit_cast<int64_t>(&*entry));
}

const Formula& Unknown::formula(const Dim& dim) { return entry_at(dim.bits_).first; }

int64_t Unknown::symbol_number(const Dim& symbol) { return symbol.bits_ & (kSignedBit - 1); }

bool Unknown::is_signed(const Dim& symbol) { return (symbol.bits_ & kSignedBit) != 0; }

Dim Unknown::share(int64_t bits) {
  Dim::retain(bits);
  Dim dim;
  dim.bits_ = bits;
  return dim;
}

size_t Unknown::count() {
  const std::scoped_lock lock(table().mutex);
  return table().formulas.size();
}

void Dim::retain(int64_t bits) noexcept {
  if (is_formula(bits)) entry_at(bits).second.owners.fetch_add(1, std::memory_order_relaxed);
}

void Dim::release(int64_t bits) noexcept {
  if (!is_formula(bits)) return;
  auto& [formula, facts] = entry_at(bits);
  for (int64_t owners = facts.owners; owners > 1;) {
    if (facts.owners.compare_exchange_weak(owners, owners - 1)) return;
  }
  // The last owner leaves under the lock, as `intern` may be about to find this formula. Its
  // operands are released after that.
  Formulas::node_type removed;
  const std::scoped_lock lock(table().mutex);
  if (--facts.owners == 0) removed = table().formulas.extract(formula);
}

Dim Dim::fresh(bool is_signed) {
  static std::atomic<int64_t> count = 0;
  return Unknown::share(kUnknownBit | (is_signed ? kSignedBit : 0) | count++);
}

bool Dim::is_symbol() const { return !is_known() && !is_formula(bits_); }

bool Dim::Order::operator()(const Dim& a, const Dim& b) const {
  if (!is_formula(a.bits_) || !is_formula(b.bits_)) return a.bits_ < b.bits_;
  return entry_at(a.bits_).second.age < entry_at(b.bits_).second.age;
}

}  // namespace paddle
