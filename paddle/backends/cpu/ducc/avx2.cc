#define PADDLE_DUCC_BUILD avx2
#define DUCC0_NAMESPACE ducc_avx2
#include "paddle/backends/cpu/ducc/plans-inl.h"
