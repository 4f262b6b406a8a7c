#define PADDLE_EIGEN_BUILD avx2
#define Eigen EigenAvx2  // keeps the builds apart
#include "paddle/backends/cpu/eigen/real.cc"
