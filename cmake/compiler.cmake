set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(
  -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi
  # Integer tensors wrap around, and kernels view one buffer as several types.
  -fwrapv -fno-strict-aliasing
  # Neither changes a result; both let loops with selects and square roots vectorise.
  -fno-math-errno -fno-trapping-math
  # Small ops are mostly calls, many of them into libpython.
  -fno-plt)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
