#pragma once

#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

#include "paddle/core/tensor.h"

namespace paddle::cpu::onednn {

const dnnl::engine& engine();

// Plans take their scratch memory from our allocator.
dnnl::primitive_attr plan_attributes();

// One argument of a plan, in the layout that the caller has.
struct Argument {
  int name;  // DNNL_ARG_*
  dnnl::memory::desc layout;
  bool is_output = false;
};

// A oneDNN primitive, with the reorders between the caller's layouts and those that it chose.
class Plan {
 public:
  Plan(const dnnl::primitive_desc_base& description, const std::vector<Argument>& arguments);

  // One address for each argument. If the weight is given, it is reordered once while it stays the
  // same.
  void run(std::initializer_list<const void*> addresses, const Tensor& steady_weight = {});

 private:
  struct Binding {
    dnnl::memory given, chosen;
    dnnl::reorder reorder;  // empty if the two are the same
    size_t scratch_offset = 0;
    bool is_output;
    Storage::CopyKey layout;  // of the weight alone
  };

  dnnl::primitive primitive_;
  std::vector<Binding> bindings_;
  dnnl::memory scratchpad_;
  size_t scratch_bytes_;
  std::unordered_map<int, dnnl::memory> memories_;
};

using PlanKey = SmallVector<int64_t, 32>;

// This thread's plan for `problem`, made on first use. It is valid until the next call.
Plan& cached_plan(const PlanKey& problem, const std::function<Plan()>& make);

}  // namespace paddle::cpu::onednn
