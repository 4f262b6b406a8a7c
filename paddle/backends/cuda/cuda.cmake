# The core carries the text of kernels/, for NVRTC. The runtime library needs a toolkit to build,
# and links to none of NVIDIA's shared libraries: it finds them when it is opened.

set(folder ${CMAKE_CURRENT_LIST_DIR})
file(GLOB kernel_files CONFIGURE_DEPENDS ${folder}/kernels/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
set(entries "")
foreach(file ${kernel_files})
  cmake_path(GET file STEM stem)
  file(READ ${file} text)
  string(APPEND entries "{\"${stem}\", R\"cuda(${text})cuda\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/kernel_sources.inc CONTENT "@entries@" @ONLY)
set_source_files_properties(${folder}/launch.cc PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(paddle_core PUBLIC ${CMAKE_DL_LIBS})

if(NOT PADDLE_WITH_CUDA)
  return()
endif()
find_package(CUDAToolkit 13 QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT CUDNN_INCLUDE_DIR OR NOT TARGET CUDA::cudart_static)
  message(STATUS "No CUDA 13 toolkit with cuDNN 9 was found, so this build runs on the CPU alone")
  return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80 90-real)  # later GPUs compile the PTX of 80
endif()
enable_language(CUDA)

file(GLOB runtime_sources CONFIGURE_DEPENDS ${folder}/runtime/*.cc ${folder}/runtime/*.cu)
add_library(paddle_cuda MODULE ${runtime_sources})
target_include_directories(paddle_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(paddle_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR})
target_link_libraries(paddle_cuda PRIVATE ${CMAKE_DL_LIBS})
target_link_options(paddle_cuda PRIVATE
  LINKER:--version-script=${folder}/runtime/exports.map LINKER:--no-undefined)
set_target_properties(paddle_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static)
install(TARGETS paddle_cuda DESTINATION paddle)
