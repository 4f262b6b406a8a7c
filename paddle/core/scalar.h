#pragma once

#include <concepts>
#include <variant>

#include "paddle/core/dtype.h"

namespace paddle {

// A number as the user wrote it, before it meets a dtype.
class Scalar {
 public:
  Scalar(bool value) : value_(value) {}
  template <std::integral T>
  Scalar(T value) : value_(static_cast<int64_t>(value)) {}
  Scalar(double value) : value_(value) {}
  Scalar(Complex128 value) : value_(value) {}

  DType dtype() const {
    return std::visit([]<class T>(T) { return kDTypeOf<T>; }, value_);
  }
  template <class T>
  T to() const {
    return std::visit([](auto value) { return convert<T>(value); }, value_);
  }

 private:
  std::variant<bool, int64_t, double, Complex128> value_;
};

}  // namespace paddle
