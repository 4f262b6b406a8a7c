#include "paddle/backends/cuda/runtime/libraries.h"

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn_version.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <vector>

namespace paddle::cuda {
namespace {

void (*report)(Failure, const char*);
std::vector<std::string> package_folders;

// The copy that the process has already, or else pip's, the system's or the toolkit's.
void* open_library(const std::string& file, const std::string& package) {
  if (void* loaded = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  std::vector<std::string> folders;
  const std::string own = "/nvidia/" + package + "/lib/";
  const std::string shared = "/nvidia/cu" + std::to_string(CUDA_VERSION / 1000) + "/lib/";
  for (const std::string& root : package_folders) {
    folders.push_back(root + own);
    folders.push_back(root + shared);
  }
  folders.emplace_back();
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(home + std::string("/lib64/"));
  folders.emplace_back("/usr/local/cuda/lib64/");
  for (const std::string& folder : folders) {
    if (void* handle = dlopen((folder + file).c_str(), RTLD_LAZY)) return handle;
  }
  return nullptr;
}

void* require(const char* stem, int version, const char* package) {
  const std::string file = stem + std::to_string(version);
  if (void* handle = open_library(file, package)) return handle;
  fail(Failure::kUnavailable,
       file + " was not found; run `pip install paddlewheel[gpu]`, or set CUDA_HOME to a toolkit");
}

// NVRTC looks for its builtins by name alone, which finds pip's copy only if it is loaded already.
void* open_nvrtc() {
  void* nvrtc = require("libnvrtc.so.", CUDA_VERSION / 1000, "cuda_nvrtc");
  int major = 0;
  int minor = 0;
  reinterpret_cast<decltype(&nvrtcVersion)>(dlsym(nvrtc, "nvrtcVersion"))(&major, &minor);
  require(("libnvrtc-builtins.so." + std::to_string(major) + ".").c_str(), minor, "cuda_nvrtc");
  return nvrtc;
}

void* open_library(Library library) {
  switch (library) {
    case Library::kDriver:
      if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY)) return driver;
      fail(Failure::kUnavailable, "there is no NVIDIA driver (libcuda.so.1 was not found)");
    case Library::kNvrtc: return open_nvrtc();
    case Library::kCublasLt: return require("libcublasLt.so.", CUBLAS_VER_MAJOR, "cublas");
    case Library::kNccl: return require("libnccl.so.", kNcclMajor, "nccl");
    case Library::kCudnn: break;
  }
  return require("libcudnn.so.", CUDNN_MAJOR, "cudnn");
}

}  // namespace

void configure(const Options& options) {
  report = options.fail;
  for (const char* const* folder = options.package_folders; *folder; ++folder) {
    if (**folder == '/') package_folders.emplace_back(*folder);
  }
}

void fail(Failure failure, const std::string& message) {
  report(failure, message.c_str());
  std::abort();
}

void* load(Library library) {
  static std::mutex mutex;
  static std::array<void*, 5> handles;
  const std::lock_guard lock(mutex);
  void*& handle = handles[static_cast<int>(library)];
  return handle ? handle : handle = open_library(library);
}

void* find_symbol(Library library, const char* name) {
  if (void* symbol = dlsym(load(library), name)) return symbol;
  fail(Failure::kUnavailable, std::string("NVIDIA's libraries are too old: they lack ") + name);
}

}  // namespace paddle::cuda
