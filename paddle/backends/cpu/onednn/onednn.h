#pragma once

#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/gemm.h"

// oneDNN's fast paths, which a build may lack.
namespace paddle::cpu::onednn {

// False if the case is better left to our own kernel.
bool try_gemm(const Gemm<float>& product);

enum class Form : uint8_t { kForward, kInputGrad, kWeightGrad };

// Takes any convolution that `is_ordinary`, and leaves out the epilogue. False without oneDNN.
bool try_convolution(Form form, const ConvProblem& problem);

}  // namespace paddle::cpu::onednn
