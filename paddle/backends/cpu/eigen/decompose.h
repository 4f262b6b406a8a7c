#pragma once

#include "paddle/backends/cpu/matrix_batch.h"
#include "paddle/ops/decompositions.h"

// Eigen's decompositions are slow to compile. So they are built for double precision alone, with
// one file for real matrices and one for complex ones, in which they share their parts.
namespace paddle::cpu {

enum class Method : uint8_t { kQr, kSvd, kEigh, kEig };

// Each takes a batch of float64 or complex128 matrices, and fills outputs of the same precision.
// Eigen fixes its vectors when compiled, so the real one is built twice.
namespace baseline {
void decompose_real(Method method, const Call& call);
void decompose_complex(Method method, const Call& call);
}  // namespace baseline
namespace avx2 {
void decompose_real(Method method, const Call& call);
}

}  // namespace paddle::cpu
