cmake_minimum_required(VERSION 3.24)
project(paddlewheel LANGUAGES CXX)

option(PADDLE_SYSTEM_DEPENDENCIES "Use installed libraries instead of fetching and bundling them" OFF)
option(PADDLE_WITH_ONEDNN "Use oneDNN where it is available" ON)
option(PADDLE_WITH_CUDA "Build the GPU runtime where a CUDA toolkit with cuDNN is found" OFF)
option(PADDLE_BUILD_TESTS "Build the C++ tests" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/ducc.cmake)

add_subdirectory(paddle)
if(PADDLE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test/cpp)
endif()
