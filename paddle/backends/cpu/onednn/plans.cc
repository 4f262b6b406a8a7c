#include "paddle/backends/cpu/onednn/plans.h"

#include <glog/logging.h>

#include <map>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/layout.h"
#include "paddle/core/error.h"
#include "paddle/core/flags.h"

namespace paddle::cpu {

std::optional<std::string> onednn_version() {
  const dnnl::version_t* version = dnnl::version();
  return format("{}.{}.{}", version->major, version->minor, version->patch);
}

namespace onednn {
namespace {

dnnl::memory unbound(const dnnl::memory::desc& layout) {
  return {layout, engine(), DNNL_MEMORY_NONE};
}

size_t aligned_size(const dnnl::memory& memory) {
  return round_up(static_cast<int64_t>(memory.get_desc().get_size()), 64);
}

Storage::CopyKey key_of(const dnnl::memory::desc& layout) {
  Storage::CopyKey key = {static_cast<int64_t>(layout.get_size())};
  for (const auto& part : {layout.get_padded_dims(), layout.get_strides(), layout.get_inner_blks(),
                           layout.get_inner_idxs()})
    key.append(part);
  return key;
}

struct KeyOrder {
  bool operator()(const PlanKey& a, const PlanKey& b) const {
    return std::ranges::lexicographical_compare(a, b);
  }
};

}  // namespace

const dnnl::engine& engine() {
  static const auto* instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

dnnl::primitive_attr plan_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Plan::Plan(const dnnl::primitive_desc_base& description, const std::vector<Argument>& arguments)
    : primitive_(description.get()),
      scratchpad_(unbound(description.scratchpad_desc())),
      scratch_bytes_(aligned_size(scratchpad_)) {
  VLOG(3) << "oneDNN chose " << description.impl_info_str();
  memories_[DNNL_ARG_SCRATCHPAD] = scratchpad_;
  for (const auto& [name, layout, is_output] : arguments) {
    Binding binding{.given = unbound(layout), .is_output = is_output};
    binding.chosen = binding.given;
    // It has no say in the layout of scales.
    if (const auto chosen = description.query_md(dnnl::query::exec_arg_md, name);
        chosen != layout && (name & DNNL_ARG_ATTR_SCALES) == 0) {
      binding.chosen = unbound(chosen);
      binding.reorder = is_output ? dnnl::reorder(binding.chosen, binding.given)
                                  : dnnl::reorder(binding.given, binding.chosen);
      if (name == DNNL_ARG_WEIGHTS) binding.layout = key_of(chosen);
      binding.scratch_offset = scratch_bytes_;
      scratch_bytes_ += aligned_size(binding.chosen);
    }
    memories_[name] = binding.chosen;
    bindings_.push_back(std::move(binding));
  }
}

void Plan::run(std::initializer_list<const void*> addresses, const Tensor& steady_weight) {
  static thread_local const dnnl::stream stream(engine());
  const Scratch<std::byte> scratch(static_cast<int64_t>(scratch_bytes_));
  scratchpad_.set_data_handle(scratch.data());
  const void* const* address = addresses.begin();
  Ref<Storage> weight;
  for (Binding& binding : bindings_) {
    binding.given.set_data_handle(const_cast<void*>(*address++));
    if (!binding.reorder) continue;
    if (steady_weight && !binding.layout.empty()) {
      weight = packed(steady_weight, binding.layout, binding.layout[0], [&](std::byte* target) {
        binding.chosen.set_data_handle(target);
        binding.reorder.execute(stream, binding.given, binding.chosen);
      });
      binding.chosen.set_data_handle(weight->data());
      continue;
    }
    binding.chosen.set_data_handle(scratch.data() + binding.scratch_offset);
    if (!binding.is_output) binding.reorder.execute(stream, binding.given, binding.chosen);
  }
  primitive_.execute(stream, memories_);
  for (Binding& binding : bindings_) {
    if (binding.reorder && binding.is_output) {
      binding.reorder.execute(stream, binding.chosen, binding.given);
    }
  }
}

Plan& cached_plan(const PlanKey& problem, const std::function<Plan()>& make) {
  struct Entry {
    Plan plan;
    uint64_t last_use;
  };
  static thread_local std::map<PlanKey, Entry, KeyOrder> plans;
  static thread_local uint64_t clock = 0;

  PlanKey key = problem;
  key.push_back(thread_count());  // a primitive is made for one number of threads
  auto found = plans.find(key);
  if (found == plans.end()) {
    while (!plans.empty() && plans.size() >= FLAGS_onednn_cache_capacity) {
      plans.erase(
          std::ranges::min_element(plans, {}, [](auto& item) { return item.second.last_use; }));
    }
    try {
      found = plans.emplace(key, Entry{make()}).first;
    } catch (const dnnl::error& error) {
      fail<ErrorKind::kExternal>("oneDNN declined the sizes {}: {}", key, error.what());
    }
  }
  found->second.last_use = ++clock;
  return found->second.plan;
}

}  // namespace onednn
}  // namespace paddle::cpu
