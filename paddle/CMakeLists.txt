# An object library, because kernel files register themselves and nothing refers to them.
file(GLOB sources CONFIGURE_DEPENDS
  backends/cpu/simd/*.cc backends/cpu/linalg/*.cc backends/cpu/*.cc backends/cuda/*.cc backends/*.cc
  core/*.cc dispatch/*.cc ops/*.cc autograd/*.cc ir/*.cc ir/passes/*.cc)
if(PADDLE_WITH_ONEDNN)
  file(GLOB onednn_sources CONFIGURE_DEPENDS backends/cpu/onednn/*.cc)
  list(FILTER onednn_sources EXCLUDE REGEX "absent.cc$")
else()
  set(onednn_sources backends/cpu/onednn/absent.cc)
endif()
add_library(paddle_core OBJECT ${sources} ${onednn_sources} backends/cpu/ducc/baseline.cc)
target_include_directories(paddle_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(paddle_core PUBLIC paddle_dependencies)

# Vector kernels are built for these instruction sets, and one is picked at run time.
set(instruction_sets HWY_SSE2|HWY_AVX2|HWY_AVX3|HWY_NEON_WITHOUT_AES)
target_compile_definitions(paddle_core PUBLIC "HWY_DISABLED_TARGETS=(~(${instruction_sets}))")
# Only int8 products gain from the one with VNNI.
set_source_files_properties(backends/cpu/simd/int8_patches.cc backends/cpu/simd/int8_winograd.cc PROPERTIES
  COMPILE_OPTIONS "-UHWY_DISABLED_TARGETS;-DHWY_DISABLED_TARGETS=(~(${instruction_sets}|HWY_AVX3_DL))")

# Only this sees Eigen. Our own loops share the work among threads.
set_source_files_properties(backends/cpu/linalg/eigen.cc PROPERTIES
  COMPILE_OPTIONS "-isystem${eigen_headers};-O2;${uninstrumented}" COMPILE_DEFINITIONS EIGEN_DONT_PARALLELIZE)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Complex products vectorise if they need not turn a NaN back into an infinity.
  set_property(SOURCE backends/cpu/linalg/elimination.cc
    APPEND PROPERTY COMPILE_OPTIONS -O3 -fcx-fortran-rules)
endif()

set_source_files_properties(backends/cpu/ducc/baseline.cc backends/cpu/ducc/avx2.cc PROPERTIES
  COMPILE_OPTIONS "-isystem${ducc_sources};-O2;${uninstrumented}")
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # Instrumented, each takes over ten minutes to compile.
  set_property(SOURCE backends/cpu/ducc/baseline.cc backends/cpu/ducc/avx2.cc
    APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Few processors run the baseline, and its vectors would be most of its build time.
  set_source_files_properties(backends/cpu/ducc/baseline.cc PROPERTIES COMPILE_DEFINITIONS DUCC0_NO_SIMD)
  # An archive is linked after all objects, so their copies of shared inline functions are kept, and
  # no AVX2 instruction reaches code that every processor runs.
  add_library(paddle_ducc_avx2 STATIC backends/cpu/ducc/avx2.cc)
  target_include_directories(paddle_ducc_avx2 PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(paddle_ducc_avx2 PRIVATE -mavx2 -mfma)
  target_link_libraries(paddle_core PUBLIC paddle_ducc_avx2)
endif()

include(backends/cuda/cuda.cmake)

find_package(pybind11 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS pybind/*.cc)
pybind11_add_module(_C NO_EXTRAS ${binding_sources})
target_link_libraries(_C PRIVATE paddle_core)
target_link_options(_C PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/pybind/exports.map)
set_target_properties(_C PROPERTIES INSTALL_RPATH $ORIGIN/.libs INSTALL_RPATH_USE_LINK_PATH ${PADDLE_SYSTEM_DEPENDENCIES})
install(TARGETS _C DESTINATION paddle)
