#include "paddle/backends/cpu/backend.h"

#include <glog/logging.h>
#include <hwy/targets.h>
#include <strings.h>

#include <cstdlib>
#include <vector>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/core/flag_lock.h"

namespace paddle::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  void* allocate(size_t bytes) override { return allocator().allocate(bytes); }
  void deallocate(void* data, size_t bytes) override { allocator().deallocate(data, bytes); }
  void copy(const Tensor& source, const Tensor& target) override { cpu::copy(source, target); }
};

std::vector<void (*)()>& kernel_files() {
  static std::vector<void (*)()> files;
  return files;
}

// oneDNN's variable limits our kernels too, so that one setting stands for an older processor.
void limit_instruction_sets() {
  constexpr std::pair<const char*, int64_t> kBest[] = {
      {"SSE41", HWY_SSE2},     {"AVX", HWY_SSE2},         {"AVX2", HWY_AVX2},
      {"AVX2_VNNI", HWY_AVX2}, {"AVX2_VNNI_2", HWY_AVX2}, {"AVX512_CORE", HWY_AVX3}};
  const char* limit = std::getenv("ONEDNN_MAX_CPU_ISA");
  for (const auto& [name, best] : kBest) {
    // The better an instruction set, the lower its bit.
    if (limit && strcasecmp(limit, name) == 0) hwy::DisableTargets(best - 1);
  }
}

}  // namespace

KernelFile::KernelFile(void (*register_kernels)()) { kernel_files().push_back(register_kernels); }

const char* instruction_set() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(usable & -usable);
}

void install() {
  Device::install({}, new CpuDevice);  // never freed: tensors may outlive static destructors
  make_threads_fork_safe();
  allocator();  // Its fork handlers must be registered first.
  FlagLock::make_fork_safe();
  limit_instruction_sets();
  implement_movement(DeviceKind::kCpu);
  for (auto* register_kernels : kernel_files()) register_kernels();
  VLOG(1) << "CPU kernels use " << instruction_set() << " on " << thread_count() << " threads";
}

}  // namespace paddle::cpu
