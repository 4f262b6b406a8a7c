#include <pthread.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

#include "paddle/backends/cuda/runtime/collectives.h"
#include "paddle/backends/cuda/runtime/compiler.h"
#include "paddle/backends/cuda/runtime/plans.h"

namespace paddle::cuda {
namespace {

constexpr int kOldestMajor = 8;

bool is_forked_child = false;

class Gpu final : public Runtime {
 public:
  Gpu() {
    check(PADDLE_DRIVER(cuInit)(0), Failure::kUnavailable);
    int driver = 0;
    check(PADDLE_DRIVER(cuDriverGetVersion)(&driver));
    if (driver / 1000 < CUDA_VERSION / 1000) {
      fail(Failure::kUnavailable, "the NVIDIA driver supports CUDA " +
                                      std::to_string(driver / 1000) + ", but this build needs " +
                                      std::to_string(CUDA_VERSION / 1000));
    }
    check(PADDLE_DRIVER(cuDeviceGet)(&device_, 0), Failure::kUnavailable);
    describe();
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  }

  const Description& description() override { return description_; }

  void synchronize() override {
    enter().unlock();
    check(PADDLE_DRIVER(cuStreamSynchronize)(nullptr));
  }

  void* allocate(size_t bytes) override {
    const auto lock = enter();
    return allocator_->allocate(bytes);
  }

  void deallocate(void* data, size_t bytes) override {
    if (is_forked_child) return;
    const std::lock_guard lock(mutex_);
    PADDLE_DRIVER(cuCtxSetCurrent)(context_);
    allocator_->deallocate(data, bytes);
  }

  void empty_cache() override {
    const auto lock = enter();
    allocator_->empty_cache();
  }

  MemoryStats memory_stats() override {
    const auto lock = enter();
    return allocator_->stats();
  }

  // The driver copies pageable memory to a buffer of its own before it returns.
  void upload(void* target, const void* source, size_t bytes) override {
    enter().unlock();
    check(PADDLE_DRIVER(cuMemcpyHtoDAsync)(reinterpret_cast<CUdeviceptr>(target), source, bytes,
                                           nullptr));
  }

  void download(void* target, const void* source, size_t bytes) override {
    enter().unlock();
    check(PADDLE_DRIVER(cuMemcpyDtoH)(target, reinterpret_cast<CUdeviceptr>(source), bytes));
  }

  void* compile(const char* source, const char* function) override {
    enter().unlock();
    const Binary binary =
        compile_kernel(source, function, 10 * description_.major + description_.minor);
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    check(PADDLE_DRIVER(cuModuleLoadData)(&module, binary.cubin.data()));
    check(PADDLE_DRIVER(cuModuleGetFunction)(&kernel, module, binary.symbol.c_str()));
    return kernel;
  }

  void launch(void* function, const Grid& grid, void** arguments) override {
    enter().unlock();
    const auto& [blocks, threads] = grid;
    check(PADDLE_DRIVER(cuLaunchKernel)(static_cast<CUfunction>(function), blocks[0], blocks[1],
                                        blocks[2], threads[0], threads[1], 1, 0, nullptr, arguments,
                                        nullptr));
  }

  bool gemm(const Gemm& product, const void* a, const void* b, const void* bias, void* c) override {
    const auto lock = enter();
    return run_gemm(product, a, b, bias, c, *allocator_);
  }

  bool convolve(const Conv& conv, void* x, void* weight, void* y) override {
    const auto lock = enter();
    return run_convolution(conv, x, weight, y, *allocator_);
  }

  void sort(const uint64_t* keys, const int64_t* values, uint64_t* sorted_keys,
            int64_t* sorted_values, int64_t count, int bits) override {
    const auto lock = enter();
    run_sort(keys, values, sorted_keys, sorted_values, count, bits, *allocator_);
  }

  void make_unique_id(char* id) override {
    enter().unlock();
    make_nccl_id(id);
  }

  Communicator* open_communicator(const char* id, int rank, int size) override {
    enter().unlock();
    return open_nccl(id, rank, size, context_);
  }

 private:
  void describe() {
    const auto attribute = [&](CUdevice_attribute name) {
      int value = 0;
      check(PADDLE_DRIVER(cuDeviceGetAttribute)(&value, name, device_));
      return value;
    };
    Description& gpu = description_;
    check(PADDLE_DRIVER(cuDeviceGetName)(gpu.name, sizeof(gpu.name), device_));
    check(PADDLE_DRIVER(cuDeviceTotalMem)(&gpu.memory, device_));
    gpu.major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    gpu.minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    gpu.processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    if (gpu.major < kOldestMajor || !attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)) {
      fail(Failure::kUnavailable,
           std::string("compute capability 8.0 and memory pools are needed, which this lacks: ") +
               gpu.name);
    }
    gpu.cuda_version = compiler_version();
    load(Library::kCublasLt);  // before cuDNN, which looks for it by name
    gpu.cudnn_version = cudnn_version();
  }

  // Takes the lock and gives this thread the context, which costs GPU memory and so is made only
  // when there is work.
  std::unique_lock<std::mutex> enter() {
    if (is_forked_child) {
      fail(Failure::kUnavailable,
           "a forked process cannot use its parent's GPU; keep its data on the CPU, or start it "
           "with the 'spawn' method");
    }
    std::unique_lock lock(mutex_);
    if (!context_) check(PADDLE_DRIVER(cuDevicePrimaryCtxRetain)(&context_, device_));
    check(PADDLE_DRIVER(cuCtxSetCurrent)(context_));
    if (!allocator_) allocator_ = std::make_unique<Allocator>(device_);
    return lock;
  }

  CUdevice device_ = 0;
  Description description_{};
  std::mutex mutex_;
  CUcontext context_ = nullptr;
  std::unique_ptr<Allocator> allocator_;
};

// Compiles kernels and does nothing else, so it needs no driver.
class CompileOnly final : public Runtime, Communicator {
 public:
  explicit CompileOnly(const int* architectures) {
    for (; *architectures != 0; ++architectures) architectures_.push_back(*architectures);
    description_.cuda_version = compiler_version();
  }

  void* compile(const char* source, const char* function) override {
    for (int architecture : architectures_) compile_kernel(source, function, architecture);
    return this;
  }

  const Description& description() override { return description_; }
  void synchronize() override {}
  // No process has this address, so a host that reads it crashes, as it would beside a real GPU.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing may read it
  void* allocate(size_t) override { return reinterpret_cast<void*>(uintptr_t{1} << 62); }
  void deallocate(void*, size_t) override {}
  void empty_cache() override {}
  MemoryStats memory_stats() override { return {}; }
  void upload(void*, const void*, size_t) override {}
  void download(void* target, const void*, size_t bytes) override { std::memset(target, 0, bytes); }
  void launch(void*, const Grid&, void**) override {}
  bool gemm(const Gemm&, const void*, const void*, const void*, void*) override { return true; }
  bool convolve(const Conv&, void*, void*, void*) override { return true; }
  void sort(const uint64_t*, const int64_t*, uint64_t*, int64_t*, int64_t, int) override {}
  void make_unique_id(char*) override {}
  Communicator* open_communicator(const char*, int, int) override { return this; }
  void start(const Transfer*, size_t) override {}
  bool has_finished() override { return true; }
  void close() override {}

 private:
  std::vector<int> architectures_;
  Description description_{.name = "compile only", .processors = 1};
};

}  // namespace
}  // namespace paddle::cuda

paddle::cuda::Runtime* paddle_cuda_open(const paddle::cuda::Options& options) {
  using namespace paddle::cuda;
  configure(options);
  if (*options.compile_only != 0) return new CompileOnly(options.compile_only);
  return new Gpu;
}
