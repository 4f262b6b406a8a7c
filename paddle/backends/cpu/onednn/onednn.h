#pragma once

#include "paddle/backends/cpu/gemm.h"

// oneDNN's fast paths, which a build may lack.
namespace paddle::cpu::onednn {

// False if the case is better left to our own kernel.
bool try_gemm(const Gemm<float>& product);

}  // namespace paddle::cpu::onednn
