#include <gtest/gtest.h>

#include "paddle/backends/cpu/backend.h"
#include "paddle/core/flags.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  paddle::init_flags_and_logging();
  paddle::cpu::install();
  return RUN_ALL_TESTS();
}
