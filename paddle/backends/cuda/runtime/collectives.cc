#include "paddle/backends/cuda/runtime/collectives.h"

#if __has_include(<nccl.h>)

#include <nccl.h>

#include <cstring>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#define NCCL(function) PADDLE_IMPORT(kNccl, function)

namespace paddle::cuda {
namespace {

static_assert(sizeof(ncclUniqueId) == kUniqueIdBytes && NCCL_MAJOR == kNcclMajor);

using cuda::check;

void check(ncclResult_t result) {
  if (result == ncclSuccess) return;
  fail(Failure::kExternal, std::string("NCCL reports: ") + NCCL(ncclGetErrorString)(result) + " (" +
                               NCCL(ncclGetLastError)(nullptr) + ")");
}

template <class T>
T named(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
  for (const auto& [known, value] : choices) {
    if (known == name) return value;
  }
  fail(Failure::kExternal, "NCCL has no " + std::string(name));
}

ncclResult_t enqueue(const Transfer& transfer, ncclComm_t comm, CUstream stream) {
  const auto& [kind_name, source, target, count, element, reduction, peer] = transfer;
  const auto type = named<ncclDataType_t>(element, {{"uint8", ncclUint8},
                                                    {"int8", ncclInt8},
                                                    {"int32", ncclInt32},
                                                    {"int64", ncclInt64},
                                                    {"float16", ncclFloat16},
                                                    {"bfloat16", ncclBfloat16},
                                                    {"float32", ncclFloat32},
                                                    {"float64", ncclFloat64}});
  const std::string_view kind = kind_name;
  if (kind == "send") return NCCL(ncclSend)(source, count, type, peer, comm, stream);
  if (kind == "recv") return NCCL(ncclRecv)(target, count, type, peer, comm, stream);
  if (kind == "all_gather") return NCCL(ncclAllGather)(source, target, count, type, comm, stream);
  if (kind == "broadcast")
    return NCCL(ncclBroadcast)(source, target, count, type, peer, comm, stream);
  const auto op = named<ncclRedOp_t>(
      reduction, {{"sum", ncclSum}, {"max", ncclMax}, {"min", ncclMin}, {"prod", ncclProd}});
  if (kind == "reduce")
    return NCCL(ncclReduce)(source, target, count, type, op, peer, comm, stream);
  if (kind == "reduce_scatter")
    return NCCL(ncclReduceScatter)(source, target, count, type, op, comm, stream);
  if (kind == "all_reduce")
    return NCCL(ncclAllReduce)(source, target, count, type, op, comm, stream);
  fail(Failure::kExternal, "NCCL has no " + std::string(kind));
}

// Its stream runs beside the one that kernels use, so transfers overlap with them.
class Nccl final : public Communicator {
 public:
  Nccl(const char* id, int rank, int size, CUcontext context) : context_(context) {
    ncclUniqueId unique;
    std::memcpy(&unique, id, sizeof(unique));
    check(NCCL(ncclCommInitRank)(&comm_, size, unique, rank));
    check(PADDLE_DRIVER(cuStreamCreate)(&stream_, CU_STREAM_NON_BLOCKING));
    check(PADDLE_DRIVER(cuEventCreate)(&inputs_ready_, CU_EVENT_DISABLE_TIMING));
  }

  void start(const Transfer* transfers, size_t count) override {
    const auto lock = enter();
    check(PADDLE_DRIVER(cuEventRecord)(inputs_ready_, nullptr));
    check(PADDLE_DRIVER(cuStreamWaitEvent)(stream_, inputs_ready_, 0));
    check(NCCL(ncclGroupStart)());
    try {
      for (const Transfer& transfer : std::span(transfers, count))
        check(enqueue(transfer, comm_, stream_));
    } catch (...) {
      NCCL(ncclGroupEnd)();
      throw;
    }
    check(NCCL(ncclGroupEnd)());
  }

  bool has_finished() override {
    const auto lock = enter();
    ncclResult_t state = ncclSuccess;
    check(NCCL(ncclCommGetAsyncError)(comm_, &state));
    check(state);
    const CUresult result = PADDLE_DRIVER(cuStreamQuery)(stream_);
    if (result != CUDA_ERROR_NOT_READY) check(result);
    return result == CUDA_SUCCESS;
  }

  void close() override {
    const auto lock = enter();
    const bool is_idle = PADDLE_DRIVER(cuStreamQuery)(stream_) == CUDA_SUCCESS;
    ncclComm_t comm = std::exchange(comm_, nullptr);
    check(is_idle ? NCCL(ncclCommDestroy)(comm) : NCCL(ncclCommAbort)(comm));
  }

 private:
  std::unique_lock<std::mutex> enter() {
    check(PADDLE_DRIVER(cuCtxSetCurrent)(context_));
    return std::unique_lock(mutex_);
  }

  CUcontext context_;
  ncclComm_t comm_ = nullptr;
  CUstream stream_ = nullptr;
  CUevent inputs_ready_ = nullptr;
  std::mutex mutex_;
};

}  // namespace

void make_nccl_id(char* id) {
  ncclUniqueId unique;
  check(NCCL(ncclGetUniqueId)(&unique));
  std::memcpy(id, &unique, sizeof(unique));
}

Communicator* open_nccl(const char* id, int rank, int size, CUcontext context) {
  return new Nccl(id, rank, size, context);
}

}  // namespace paddle::cuda

#else

namespace paddle::cuda {

constexpr const char* kAbsent = "this build has no NCCL, because its toolkit lacked nccl.h";

void make_nccl_id(char*) { fail(Failure::kUnavailable, kAbsent); }
Communicator* open_nccl(const char*, int, int, CUcontext) { fail(Failure::kUnavailable, kAbsent); }

}  // namespace paddle::cuda

#endif
