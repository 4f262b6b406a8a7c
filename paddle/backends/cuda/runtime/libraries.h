#pragma once

#include <string>

#include "paddle/backends/cuda/runtime/interface.h"

// NVIDIA's libraries, found at run time, and how their failures reach the core.
namespace paddle::cuda {

void configure(const Options& options);
[[noreturn]] void fail(Failure failure, const std::string& message);

enum class Library : uint8_t { kDriver, kNvrtc, kCublasLt, kCudnn, kNccl };
inline constexpr int kNcclMajor = 2;

// Fails with a message that names the library, and how to install it.
void* load(Library library);
void* find_symbol(Library library, const char* name);

}  // namespace paddle::cuda

// A function of a library, looked up once. NVIDIA's headers rename some functions to their current
// version, so the name is expanded before it is quoted.
#define PADDLE_QUOTE(name) #name
#define PADDLE_IMPORT(library, function)                                                    \
  ([] {                                                                                     \
    static auto* const imported = reinterpret_cast<decltype(&function)>(                    \
        paddle::cuda::find_symbol(paddle::cuda::Library::library, PADDLE_QUOTE(function))); \
    return imported;                                                                        \
  }())
