#define PADDLE_DUCC_BUILD baseline
#define DUCC0_NAMESPACE ducc_baseline
#include "paddle/backends/cpu/ducc/plans-inl.h"
