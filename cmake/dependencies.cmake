# Defines the targets `paddle_dependencies` and `paddle_gtest`, and the path `eigen_headers`. By
# default the libraries come from conda-forge, and the wheel carries them in paddle/.libs.

set(specs ${PROJECT_SOURCE_DIR}/third_party/conda-packages.txt)
set(fetcher ${CMAKE_CURRENT_LIST_DIR}/fetch_dependencies.py)
set(prefix ${PROJECT_BINARY_DIR}/dependencies)
set(bundle ${prefix}/bundle)

add_library(paddle_dependencies INTERFACE)
add_library(paddle_gtest INTERFACE)
find_package(Threads REQUIRED)
target_link_libraries(paddle_dependencies INTERFACE Threads::Threads)

if(PADDLE_SYSTEM_DEPENDENCIES)
  find_package(OpenMP REQUIRED)
  foreach(package hwy sleef glog gflags dlpack)
    find_package(${package} CONFIG REQUIRED)
  endforeach()
  target_link_libraries(paddle_dependencies INTERFACE
    OpenMP::OpenMP_CXX hwy::hwy hwy::hwy_contrib sleef::sleef glog::glog gflags dlpack::dlpack)
  find_package(Eigen3 5 CONFIG REQUIRED)
  get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  if(PADDLE_WITH_ONEDNN)
    find_package(dnnl 3 CONFIG REQUIRED)
    target_link_libraries(paddle_dependencies INTERFACE DNNL::dnnl)
  endif()
  if(PADDLE_BUILD_TESTS)
    find_package(GTest REQUIRED)
    target_link_libraries(paddle_gtest INTERFACE GTest::gtest)
  endif()
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${specs} ${fetcher})
if(${specs} IS_NEWER_THAN ${prefix}/complete OR ${fetcher} IS_NEWER_THAN ${prefix}/complete)
  message(STATUS "Fetching native dependencies")
  execute_process(COMMAND ${Python_EXECUTABLE} ${fetcher} ${specs} ${prefix} COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${prefix}/complete)
endif()

file(GLOB bundled ${bundle}/*)
if(NOT PADDLE_WITH_ONEDNN OR NOT bundled MATCHES "libdnnl")
  set(PADDLE_WITH_ONEDNN OFF)
  list(FILTER bundled EXCLUDE REGEX "dnn[^/]*$")
endif()
install(PROGRAMS ${bundled} DESTINATION paddle/.libs)

# oneDNN's private libstdc++ is for oneDNN alone. Our code links to the system's.
list(FILTER bundled EXCLUDE REGEX "libstdc[^/]*$")
target_link_libraries(paddle_dependencies INTERFACE ${bundled})
target_link_options(paddle_dependencies INTERFACE LINKER:--allow-shlib-undefined)
target_include_directories(paddle_dependencies SYSTEM INTERFACE ${prefix}/include)
target_compile_options(paddle_dependencies INTERFACE -fopenmp)
target_compile_definitions(paddle_dependencies INTERFACE GLOG_USE_GLOG_EXPORT GLOG_USE_GFLAGS HWY_SHARED_DEFINE)
set(eigen_headers ${prefix}/include/eigen3)

file(GLOB gtest ${prefix}/testing/*)
target_link_libraries(paddle_gtest INTERFACE ${gtest})
