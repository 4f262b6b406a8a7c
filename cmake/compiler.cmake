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

# The build type of tools/sanitize. To keep it short, vector kernels are built for this processor
# alone, and the templates of other libraries are not instrumented.
set(CMAKE_CXX_FLAGS_SANITIZE "-O1 -g1 -DNDEBUG -march=native -DHWY_COMPILE_ONLY_STATIC \
  -fsanitize=address,undefined -fno-sanitize=vptr,null,alignment,pointer-overflow,object-size \
  -fno-sanitize-recover=all --param asan-instrumentation-with-call-threshold=1000")
set(uninstrumented $<$<CONFIG:Sanitize>:-fno-sanitize=all>)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
