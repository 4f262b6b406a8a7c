#pragma once

#include <gflags/gflags_declare.h>

#include <string>
#include <variant>

DECLARE_bool(check_nan_inf);
DECLARE_bool(cublas_allow_tf32);
DECLARE_bool(cudnn_allow_tf32);
DECLARE_bool(cudnn_deterministic);
DECLARE_uint64(cpu_allocator_cache_mb);
DECLARE_uint64(onednn_cache_capacity);

namespace paddle {

using FlagValue = std::variant<bool, int64_t, double, std::string>;

// Starts logging, and reads each flag from its FLAGS_<name> environment variable.
void init_flags_and_logging();

FlagValue get_flag(const std::string& name);
void set_flag(const std::string& name, const std::string& value);

}  // namespace paddle
