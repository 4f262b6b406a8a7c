#pragma once

#include "paddle/dispatch/apply.h"

// Reading and writing at positions given by tensors.
namespace paddle::ops {

// Index tensors broadcast together, and pick along adjacent axes that start at `axis`.
struct Lookup {
  int axis = 0;
  bool accumulate = false;      // put adds, instead of overwriting
  bool allows_negative = true;  // counted from the end
  ErrorKind bad_index = ErrorKind::kOutOfRange;

  Fields fields() {
    return {{"axis", &axis},
            {"accumulate", &accumulate},
            {"allows_negative", &allows_negative},
            {"bad_index", &bad_index}};
  }
};

extern const Primitive kTake;  // x, indices...
extern const Primitive kPut;   // x, values, indices...; of equal indices, the last one wins

Tensor take(const Tensor& x, TensorList indices, const Lookup& lookup);
Tensor put(const Tensor& x, const Tensor& values, TensorList indices, const Lookup& lookup);
void put_in_place(const Tensor& x, const Tensor& values, TensorList indices, const Lookup& lookup);

Tensor take_along_axis(const Tensor& x, const Tensor& index, int64_t axis);
Tensor put_along_axis(const Tensor& x, const Tensor& index, const Tensor& values, int64_t axis,
                      bool accumulate);

// The shape that `indices` broadcast to.
Shape index_shape(TensorList indices);

}  // namespace paddle::ops
