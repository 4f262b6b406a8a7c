#pragma once

#include <cstddef>
#include <cstdint>

// All that the core and libpaddle_cuda.so know of each other. Work is queued in order, on one
// stream. Any thread may call.
namespace paddle::cuda {

enum class Failure : uint8_t { kUnavailable, kOutOfMemory, kExternal };
// NOLINTNEXTLINE(performance-enum-size): a narrow member would leave padding
enum class Element : int64_t { kFloat16, kBFloat16, kFloat32, kFloat64 };

struct Options {
  // Throws. The library reports every failure through it.
  void (*fail)(Failure, const char* message);
  const char* const* package_folders;  // ends with null
  const int* compile_only;             // architectures, ending with 0; none for a real device
};

struct Description {
  char name[256];
  int major, minor, processors;
  size_t memory;
  int cuda_version, cudnn_version;
};

struct MemoryStats {
  size_t allocated, peak, reserved;
};

struct Grid {
  unsigned blocks[3];
  unsigned threads[2];
};

// The plans of the two structs below are cached by their bytes, so they have no padding.

// c = a b (+ bias) (+ c) over a batch. c is row-major and dense.
struct Gemm {
  struct Operand {
    int64_t transposed, leading, batch_stride;
  };
  Element element;
  int64_t batch, m, n, k;
  Operand a, b;
  int64_t accumulates, allows_tf32;
};

// Images and weights are dense and channels-last, with two or three spatial axes.
struct Conv {
  // NOLINTNEXTLINE(performance-enum-size)
  enum class Form : int64_t { kForward, kInputGrad, kWeightGrad };
  Form form;
  Element element;
  int64_t axes, groups;
  int64_t x[5], weight[5], y[5];
  int64_t strides[3], padding[3], dilations[3];
  int64_t allows_tf32, deterministic;
};

inline constexpr size_t kUniqueIdBytes = 128;

// One call of NCCL, with its names: "all_reduce" of "float32" by "sum", say.
struct Transfer {
  const char* kind;
  const void* source;
  void* target;
  size_t count;
  const char* element;
  const char* reduction;
  int peer;
};

// The GPUs of a group of processes.
class Communicator {
 public:
  // Starts these as one, after the work queued so far and beside later work.
  virtual void start(const Transfer* transfers, size_t count) = 0;
  virtual bool has_finished() = 0;
  // Aborts what is still running. No call may follow.
  virtual void close() = 0;

 protected:
  ~Communicator() = default;
};

class Runtime {
 public:
  virtual const Description& description() = 0;
  virtual void synchronize() = 0;

  virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* data, size_t bytes) = 0;
  virtual void empty_cache() = 0;
  virtual MemoryStats memory_stats() = 0;
  // The host memory is free to change when these return.
  virtual void upload(void* target, const void* source, size_t bytes) = 0;
  virtual void download(void* target, const void* source, size_t bytes) = 0;

  // `function` is a C++ name in `source`, such as "take<int>".
  virtual void* compile(const char* source, const char* function) = 0;
  virtual void launch(void* function, const Grid& grid, void** arguments) = 0;

  // These two give false where the library has no kernel for the case.
  virtual bool gemm(const Gemm& product, const void* a, const void* b, const void* bias,
                    void* c) = 0;
  virtual bool convolve(const Conv& conv, void* x, void* weight, void* y) = 0;
  // A stable sort of pairs, by the lowest `bits` of their keys.
  virtual void sort(const uint64_t* keys, const int64_t* values, uint64_t* sorted_keys,
                    int64_t* sorted_values, int64_t count, int bits) = 0;

  // One process makes the id, and all of the group open it together.
  virtual void make_unique_id(char* id) = 0;
  virtual Communicator* open_communicator(const char* id, int rank, int size) = 0;

 protected:
  ~Runtime() = default;
};

}  // namespace paddle::cuda

// The library's one symbol. The result lives as long as the process.
extern "C" [[gnu::visibility("default")]] paddle::cuda::Runtime* paddle_cuda_open(
    const paddle::cuda::Options& options);
