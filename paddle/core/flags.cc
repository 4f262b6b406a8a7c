#include "paddle/core/flags.h"

#include <gflags/gflags.h>
#include <glog/logging.h>

#include <cstdlib>
#include <vector>

#include "paddle/core/error.h"

DEFINE_bool(check_nan_inf, false, "Raise when an op yields NaN or infinity.");
DEFINE_bool(cublas_allow_tf32, false, "Let float32 matrix products on a GPU round to TF32.");
DEFINE_bool(cudnn_allow_tf32, true, "Let float32 convolutions on a GPU round to TF32.");
DEFINE_bool(cudnn_deterministic, false, "Make GPU convolutions repeatable, as all else is.");
DEFINE_uint64(cpu_allocator_cache_mb, 4096, "The most freed memory to keep for reuse.");
DEFINE_uint64(onednn_cache_capacity, 1024, "The most oneDNN plans that a thread keeps.");

// Programs set these, and no value of them changes a result here.
DEFINE_int32(call_stack_level, 1, "Errors always carry the Python stack alone.");
DEFINE_string(allocator_strategy, "auto_growth", "Memory always grows on demand.");
DEFINE_int64(conv_workspace_size_limit, 512, "A convolution takes the scratch memory it needs.");
DEFINE_bool(cudnn_batchnorm_spatial_persistent, false, "Batch norm has one kernel.");
DEFINE_bool(cudnn_exhaustive_search, false, "Convolutions are always chosen by heuristics.");
DEFINE_double(eager_delete_tensor_gb, 0, "A tensor is always freed after its last use.");
DEFINE_double(fraction_of_gpu_memory_to_use, 0.92, "Memory always grows on demand.");
DEFINE_int32(max_inplace_grad_add, 0, "Gradients are always added in place where they can be.");
DEFINE_bool(use_stride_kernel, true, "Views always share memory.");
DEFINE_bool(use_mkldnn, false, "oneDNN is always used where it is faster.");
DEFINE_bool(use_onednn, false, "oneDNN is always used where it is faster.");

namespace paddle {
namespace {

// gflags has flags of its own, such as `flagfile`, that read files or exit when they are set.
bool is_public(const gflags::CommandLineFlagInfo& flag) {
  return flag.filename == __FILE__ || flag.name == "v";
}

gflags::CommandLineFlagInfo find_flag(const std::string& name) {
  gflags::CommandLineFlagInfo flag;
  check(gflags::GetCommandLineFlagInfo(name.c_str(), &flag) && is_public(flag),
        "there is no flag FLAGS_{}", name);
  return flag;
}

}  // namespace

void init_flags_and_logging() {
  if (!google::IsGoogleLoggingInitialized()) {
    FLAGS_logtostderr = true;
    google::InitGoogleLogging("paddle");
  }
  std::vector<gflags::CommandLineFlagInfo> flags;
  gflags::GetAllFlags(&flags);
  for (const auto& flag : flags) {
    const char* value = std::getenv(("FLAGS_" + flag.name).c_str());
    if (value && is_public(flag)) set_flag(flag.name, value);
  }
}

FlagValue get_flag(const std::string& name) {
  const auto flag = find_flag(name);
  if (flag.type == "bool") return flag.current_value == "true";
  if (flag.type == "double") return std::stod(flag.current_value);
  if (flag.type == "string") return flag.current_value;
  return int64_t{std::strtoll(flag.current_value.c_str(), nullptr, 10)};
}

void set_flag(const std::string& name, const std::string& value) {
  const auto flag = find_flag(name);
  check(!gflags::SetCommandLineOption(name.c_str(), value.c_str()).empty(),
        "FLAGS_{} takes a {}, but got '{}'", name, flag.type, value);
}

}  // namespace paddle
