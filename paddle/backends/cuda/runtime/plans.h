#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <unordered_map>

#include "paddle/backends/cuda/runtime/allocator.h"

// The work that NVIDIA's libraries do. The caller holds the runtime's lock.
namespace paddle::cuda {

bool run_gemm(const Gemm& product, const void* a, const void* b, const void* bias, void* c,
              Allocator& allocator);
bool run_convolution(const Conv& conv, void* x, void* weight, void* y, Allocator& allocator);
int cudnn_version();
void run_sort(const uint64_t* keys, const int64_t* values, uint64_t* sorted_keys,
              int64_t* sorted_values, int64_t count, int bits, Allocator& allocator);

// A library's descriptor, which destroys itself.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

// The plan for `key`, made on first use. A full cache starts afresh.
template <class Plan, class Key>
const Plan& cached_plan(const Key& key) {
  static_assert(std::has_unique_object_representations_v<Key>);
  constexpr size_t kCapacity = 4096;
  static auto& plans = *new std::unordered_map<std::string, Plan>;  // the driver may exit first
  if (plans.size() > kCapacity) plans.clear();
  return plans.try_emplace({reinterpret_cast<const char*>(&key), sizeof(key)}, key).first->second;
}

}  // namespace paddle::cuda
