// Stands in for this folder in a build without oneDNN.

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/onednn/onednn.h"

std::optional<std::string> paddle::cpu::onednn_version() { return std::nullopt; }

bool paddle::cpu::onednn::try_gemm(const Gemm<float>& /*product*/) { return false; }

bool paddle::cpu::onednn::try_convolution(Form /*form*/, const ConvProblem& /*problem*/) {
  return false;
}
