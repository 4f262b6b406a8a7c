#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// A discrete Fourier transform along the last axis.
struct Fourier {
  Dim length;
  bool inverse;
  bool onesided;  // the signal is real, and the spectrum has only its first length / 2 + 1 items
  double power;   // the result is divided by the length to this power

  Fields fields() {
    return {{"length", &length}, {"inverse", &inverse}, {"onesided", &onesided}, {"power", &power}};
  }
};

extern const Primitive kFft;

Tensor fft(const Tensor& x, Dim length, bool inverse, bool onesided, double power);

}  // namespace paddle::ops
