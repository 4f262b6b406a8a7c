#pragma once

#include <optional>

#include "paddle/dispatch/apply.h"

// Where sizes and tensors meet, and the checks that a program makes as it runs.
namespace paddle::ops {

struct Sizes {
  Shape values;

  Fields fields() { return {{"values", &values}}; }
};
struct ReadSize {
  Dim symbol;

  Fields fields() { return {{"symbol", &symbol}}; }
};
struct Assumption {
  Dim slack;

  Fields fields() { return {{"slack", &slack}}; }
};
struct Requirement {
  std::string message;

  Fields fields() { return {{"message", &message}}; }
};

extern const Primitive kSize;      // gives its values as an int64 vector
extern const Primitive kReadSize;  // the executor binds the symbol to its one integer
extern const Primitive kAssume;    // the slack is not negative
extern const Primitive kRequire;   // its one element is true

Tensor sizes(const Shape& values);
// An operand that promotes as a Python integer does.
Tensor number(Dim value);
// The integers in a tensor of at most one axis.
Shape read_sizes(const Tensor& integers);

// The shape that a request makes, if some of its sizes come from a tensor and so may turn out to
// stand for others. `kept` has the size that `keeps` stands for at each position. With a count of
// `elements`, a -1 is inferred.
Shape resolve_when_run(const Shape& request, int64_t keeps, const Shape& kept,
                       std::optional<Dim> elements);

// These answer for typical sizes, and have the program check that answer when it runs.
bool presume_nonnegative(Dim value);
bool presume_nonzero(Dim value);
// Has the program check this, whatever is typical.
void assume_equal(Dim a, Dim b);
// 1 or 0, for any sizes.
inline Dim is_less(Dim a, Dim b) { return min(Dim(1), max(b - a, Dim(0))); }

void require(const Tensor& condition, std::string_view message);

}  // namespace paddle::ops
