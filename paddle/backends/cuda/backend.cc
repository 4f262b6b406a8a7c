#include "paddle/backends/cuda/backend.h"

#include <dlfcn.h>
#include <glog/logging.h>
#include <pthread.h>

#include "paddle/backends/cuda/kernels.h"

namespace paddle::cuda {
namespace {

std::vector<std::string> package_folders;
std::vector<int> compile_only_architectures;
bool is_opening = false;

// Why the library could not start.
struct Unavailable {
  std::string reason;
};

[[noreturn]] void raise(Failure failure, const char* message) {
  if (is_opening) throw Unavailable{message};
  throw Error(failure == Failure::kOutOfMemory   ? ErrorKind::kResourceExhausted
              : failure == Failure::kUnavailable ? ErrorKind::kPreconditionNotMet
                                                 : ErrorKind::kExternal,
              message);
}

// The library lies beside the binary that this code is in.
Runtime* open_runtime() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_runtime), &self);
  std::string path = self.dli_fname;
  path.replace(path.rfind('/') + 1, path.size(), "libpaddle_cuda.so");
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (!library) throw Unavailable{format("this build has no CUDA backend ({})", dlerror())};

  std::vector<const char*> folders;
  folders.reserve(package_folders.size() + 1);
  for (const std::string& folder : package_folders) folders.push_back(folder.c_str());
  folders.push_back(nullptr);
  compile_only_architectures.push_back(0);
  const auto open =
      reinterpret_cast<decltype(&paddle_cuda_open)>(dlsym(library, "paddle_cuda_open"));
  return open({raise, folders.data(), compile_only_architectures.data()});
}

struct Opened {
  Opened() {
    is_opening = true;
    try {
      runtime = open_runtime();
      VLOG(1) << "GPU kernels run on " << runtime->description().name;
      // A child cannot use its parent's context, but it can go on without it.
      pthread_atfork(nullptr, nullptr, [] { set_default_place({}); });
    } catch (Unavailable& unavailable) {
      obstacle = std::move(unavailable.reason);
      VLOG(1) << "No GPU is usable: " << *obstacle;
    }
    is_opening = false;
  }

  Runtime* runtime = nullptr;
  std::optional<std::string> obstacle;
};

const Opened& opened() {
  static const Opened& once = *new Opened;
  return once;
}

// Whether the bytes of one tensor can simply be moved to the other.
bool is_same_layout(const Tensor& source, const Tensor& target) {
  return source.dtype() == target.dtype() && source.shape() == target.shape() &&
         source.is_contiguous() && target.is_contiguous();
}

size_t bytes_of(const Tensor& x) { return x.numel() * item_size(x.dtype()); }

void download(const Tensor& source, const Tensor& target) {
  const Tensor dense = row_major(source);
  const bool direct = is_same_layout(dense, target);
  const Tensor landed = direct ? target : Tensor::empty(dense.shape(), dense.dtype());
  runtime().download(landed.bytes(), dense.bytes(), bytes_of(dense));
  if (!direct) copy_elements(landed, target);
}

class GpuDevice final : public Device {
 public:
  void* allocate(size_t bytes) override { return runtime().allocate(bytes); }
  void deallocate(void* data, size_t bytes) override { runtime().deallocate(data, bytes); }

  void copy(const Tensor& source, const Tensor& target) override {
    if (target.is_empty()) return;
    if (target.place().is_host()) return download(source, target);
    if (!source.place().is_host() || source.numel() == 1) return cuda::copy(source, target);
    const Tensor dense = row_major(source);
    const bool direct = is_same_layout(dense, target);
    const Tensor landed = direct ? target : scratch(dense.shape(), dense.dtype());
    runtime().upload(landed.bytes(), dense.bytes(), bytes_of(dense));
    if (!direct) cuda::copy(landed, target);
  }
};

std::vector<void (*)()>& kernel_files() {
  static std::vector<void (*)()> files;
  return files;
}

}  // namespace

KernelFile::KernelFile(void (*register_kernels)()) { kernel_files().push_back(register_kernels); }

void install(std::vector<std::string> folders) {
  package_folders = std::move(folders);
  Device::install(kGpu, new GpuDevice);
  implement_movement(DeviceKind::kGpu);
  for (auto* register_kernels : kernel_files()) register_kernels();
  defer_default_place([] { return obstacle() ? Place() : kGpu; });
}

const std::optional<std::string>& obstacle() { return opened().obstacle; }

Runtime& runtime() {
  const auto& [runtime, obstacle] = opened();
  if (obstacle) fail("no GPU can be used: {}", *obstacle);
  return *runtime;
}

void compile_only(std::vector<int> architectures) {
  check<ErrorKind::kPreconditionNotMet>(compile_only_architectures.empty(),
                                        "the GPU backend has been loaded already");
  compile_only_architectures = std::move(architectures);
  runtime();
}

}  // namespace paddle::cuda
