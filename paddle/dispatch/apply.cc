#include "paddle/dispatch/apply.h"

#include <cmath>
#include <optional>

#include "paddle/core/flags.h"
#include "paddle/dispatch/autocast.h"
#include "paddle/dispatch/profile.h"
#include "paddle/dispatch/tape.h"
#include "paddle/dispatch/tracer.h"

namespace paddle {
namespace {

// One pass over the inputs finds all that routing needs.
struct Survey {
  Place place;
  Slots wanted;
  int64_t elements = 0;
  bool captured = false;
  bool symbolic = false;
  bool has_empty = false;
  bool has_half = false;

  Survey(const Primitive& primitive, TensorList inputs, const Specs& specs) {
    const Modes& mode = modes();
    const bool recording = mode.grad;
    captured = mode.tracer != nullptr;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& input = inputs[i];
      if (!input) continue;
      if (recording && tape::requires_grad(input) && kInexact.contains(input.dtype()))
        wanted.add(i);
      if (input.has_data()) [[likely]] {
        elements = std::max(elements, input.numel());
      } else {
        captured = true;
        symbolic |= !is_known(input.shape());
      }
      if (!input.place().is_host()) place = input.place();
      has_empty |= input.is_empty();
      has_half |= kHalves.contains(input.dtype());
    }
    if (primitive.has(kCreates)) {
      place = specs[0].place;
    } else if (!place.is_host() && !primitive.has(kOpaque)) [[unlikely]] {
      check_one_place(inputs);
    }
  }

  void check_one_place(TensorList inputs) const {
    for (const Tensor& input : inputs) {
      if (!input || input.place() == place) continue;
      check(input.place().is_host() && input.can_visit(),
            "tensors must be on one device, but one is on {} and one of shape {} is on {}; move "
            "one of them with .to()",
            place, input.shape(), input.place());
    }
  }
};

Tensor copied(const Tensor& source, DType dtype) { return source.copy_as(dtype, source.place()); }

Tensors make_views(const Primitive& primitive, const Tensor& input, Attributes attributes,
                   Specs& specs) {
  SmallVector<Geometry, 1> geometries;
  for (TensorSpec& spec : specs) geometries.push_back({std::move(spec.shape)});
  Tensor source = input;
  if (!primitive.view(source.geometry(), attributes, geometries)) {
    source = copied(input, input.dtype());
    primitive.view(source.geometry(), attributes, geometries);
  }
  Tensors views;
  for (Geometry& geometry : geometries) {
    views.push_back(source.alias(std::move(geometry), specs[0].dtype));
    if (source.is(input)) tape::link_view(views.back(), input);
  }
  return views;
}

// How a call reaches a kernel, if it does.
class Route {
 public:
  Route(const Primitive& primitive, TensorList inputs, const Specs& specs, const Survey& survey)
      : primitive_(primitive),
        kernel_(primitive.kernels[static_cast<int>(survey.place.kind)]),
        dtype_(primitive.traits & (kCreates | kPointwise | kMadeByPasses) ? specs[0].dtype
                                                                          : inputs[0].dtype()),
        survey_(survey) {}

  bool has_kernel(TensorList inputs, Attributes attributes) const {
    if (primitive_.definition && survey_.has_empty) return false;
    if (kernel_.dtypes.contains(widened(dtype_)) &&
        (!kernel_.accepts || survey_.symbolic || kernel_.accepts(inputs, attributes)))
      return true;
    check<ErrorKind::kNotFound>(primitive_.definition != nullptr,
                                "there is no {} kernel of {} for {}", name_of(survey_.place.kind),
                                primitive_.name, dtype_);
    return false;
  }

  void run(const Call& call) const {
    int64_t written = 0;
    for (const Tensor& output : call.outputs) {
      written = std::max(written, output ? output.numel() : 1);
    }
    if (written == 0) return;
    std::optional<profile::Span> span;
    if (profile::is_on.load(std::memory_order_relaxed)) [[unlikely]]
      span.emplace(primitive_.name_for(call.attributes));
    // Other devices only queue their work.
    if (std::max(written, survey_.elements) >= kLongKernelElements && survey_.place.is_host() &&
        !modes().exclusive) {
      run_unlocked(call);
    } else {
      launch(call);
    }
    if (FLAGS_check_nan_inf) [[unlikely]]
      check_finite(call.outputs);
  }

 private:
  void run_unlocked(const Call& call) const {
    // Another thread may rebind a tensor meanwhile, so the kernel gets handles of its own.
    const auto aliases = [](TensorList tensors) {
      Tensors copies;
      for (const Tensor& tensor : tensors) copies.push_back(tensor ? tensor.alias() : tensor);
      return copies;
    };
    const Tensors inputs = aliases(call.inputs);
    Tensors outputs = aliases(call.outputs);
    {
      const Unlocked unlocked;
      launch({inputs, call.attributes, outputs});
    }
    if (primitive_.has(kDataDependentShape)) std::ranges::move(outputs, call.outputs.begin());
  }

  void launch(const Call& call) const {
    if (kernel_.dtypes.contains(DType::kFloat16) || !(survey_.has_half || kHalves.contains(dtype_)))
      return kernel_.run(call);

    // A kernel without half types of its own runs in float32.
    const auto is_half = [](const Tensor& tensor) {
      return tensor && kHalves.contains(tensor.dtype());
    };
    Tensors inputs(call.inputs.begin(), call.inputs.end());
    Tensors outputs(call.outputs.begin(), call.outputs.end());
    for (Tensor& input : inputs) {
      if (is_half(input)) input = copied(input, DType::kFloat32);
    }
    for (Tensor& output : outputs) {
      if (is_half(output)) output = Tensor::empty(output.shape(), DType::kFloat32, survey_.place);
    }
    kernel_.run({inputs, call.attributes, outputs});
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (is_half(call.outputs[i])) copy_elements(outputs[i], call.outputs[i]);
    }
  }

  void check_finite(TensorList outputs) const {
    for (const Tensor& output : outputs) {
      if (!kInexact.contains(output.dtype())) continue;
      const Tensor values = output.copy_as(DType::kComplex128, Place());
      const std::span parts(reinterpret_cast<double*>(values.bytes()), 2 * values.numel());
      check<ErrorKind::kPreconditionNotMet>(
          std::ranges::all_of(parts, [](double part) { return std::isfinite(part); }),
          "FLAGS_check_nan_inf found NaN or infinity in a result of shape {}", output.shape());
    }
  }

  const Primitive& primitive_;
  const Kernel& kernel_;
  DType dtype_;
  const Survey& survey_;
};

// Whether the kernel can write its results straight into the targets.
bool can_write_directly(TensorList targets, const Primitive& primitive, TensorList inputs) {
  const Tensor& first = targets[0];
  const auto is_apart = [&](const Tensor& input) {
    // Borrowed memory may be the same under two storages.
    return !input || input.is_literal() ||
           !(input.shares_storage(first) || input.storage().is_borrowed() ||
             first.storage().is_borrowed());
  };
  if (primitive.has(kPointwise)) {
    return std::ranges::all_of(inputs, [&](const Tensor& input) {
      return is_apart(input) ||
             (input.shares_storage(first) && input.geometry() == first.geometry() &&
              item_size(input.dtype()) == item_size(first.dtype()));
    });
  }
  if (!primitive.has(kUpdatesInputs)) return false;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!targets[i].is(inputs[i]) || !targets[i].is_contiguous()) return false;
  }
  return std::ranges::all_of(inputs.subspan(1), is_apart);
}

// Runs the primitive on copies of the inputs that are about to be overwritten and that its
// gradient will read.
Tensors apply_sparing(TensorList targets, const Primitive& primitive, TensorList inputs,
                      Attributes attributes, Slots wanted) {
  Tensors spared(inputs.begin(), inputs.end());
  const Saves saves =
      primitive.saves_for ? primitive.saves_for(wanted, attributes) : primitive.saves;
  for (size_t i = 0; wanted.any() && i < inputs.size(); ++i) {
    const auto aliases = [&](const Tensor& target) { return target.shares_storage(inputs[i]); };
    if (inputs[i] && saves.inputs.has(i) && std::ranges::any_of(targets, aliases)) {
      spared[i] = copied(inputs[i], inputs[i].dtype());
      if (wanted.has(i)) tape::record_write(spared[i], inputs[i]);
    }
  }
  return apply(primitive, spared, attributes);
}

[[gnu::noinline]] Tensors capture(const Primitive& primitive, TensorList inputs,
                                  Attributes attributes, Specs& specs, const Survey& survey) {
  Tracer& program = tracer();
  if (!primitive.has(kOpaque)) {
    // A fused gradient has no definition of its own, so it needs the fused kernel.
    if (!primitive.view &&
        !Route(primitive, inputs, specs, survey).has_kernel(inputs, attributes) &&
        (primitive.has(kFirstOrderGradient) || !(survey.symbolic || program.keeps_composites())))
      return primitive.definition(inputs, attributes);
    for (TensorSpec& spec : specs) spec.place = survey.place;
  }
  return program.record(primitive, inputs, attributes, specs, survey.wanted);
}

[[gnu::noinline]] Tensors run_opaque(const Primitive& primitive, TensorList inputs,
                                     Attributes attributes) {
  const GradMode no_grad(false);
  Tensors outputs = primitive.definition(inputs, attributes);
  for (Tensor& output : outputs) output = output.alias();  // it may have been an input
  return outputs;
}

[[gnu::noinline]] Tensors apply_autocast(const Primitive& primitive, TensorList inputs,
                                         Attributes attributes) {
  const Autocast& autocast = *modes().autocast;
  const AutocastMode off(nullptr);
  // An elementwise op has settled its types by now.
  if (primitive.view || (primitive.traits & (kPointwise | kCreates | kOpaque)))
    return apply(primitive, inputs, attributes);
  return apply(primitive,
               autocast.operands_for(primitive.name, inputs, primitive.name.ends_with("_norm")),
               attributes);
}

// Counts a write when it ends, even halfway. What another thread makes from the elements in the
// meantime then carries the old version.
class Writing {
 public:
  explicit Writing(TensorList targets) : targets_(targets) {
    for (const Tensor& target : targets) {
      if (target.storage().is_untouched()) target.storage().data();  // no kernel picks its layout
    }
  }
  Writing(const Writing&) = delete;
  Writing& operator=(const Writing&) = delete;
  ~Writing() {
    for (const Tensor& target : targets_) target.storage().bump_version();
  }

 private:
  TensorList targets_;
};

}  // namespace

Tensors apply(const Primitive& primitive, TensorList inputs, Attributes attributes) {
  if (modes().autocast) [[unlikely]]
    return apply_autocast(primitive, inputs, attributes);
  Specs specs = primitive.infer(inputs, attributes);
  const Survey survey(primitive, inputs, specs);
  if (survey.captured) [[unlikely]]
    return capture(primitive, inputs, attributes, specs, survey);
  Tensors outputs;
  if (primitive.has(kOpaque)) [[unlikely]] {
    outputs = run_opaque(primitive, inputs, attributes);
  } else if (primitive.view) {
    outputs = make_views(primitive, inputs[0], attributes, specs);
  } else {
    const Route route(primitive, inputs, specs, survey);
    if (!route.has_kernel(inputs, attributes)) return primitive.definition(inputs, attributes);
    for (auto& [shape, dtype, place] : specs) {
      outputs.push_back(primitive.has(kDataDependentShape)
                            ? Tensor()
                            : Tensor::empty(std::move(shape), dtype, survey.place));
    }
    route.run({inputs, attributes, outputs});
  }
  if (survey.wanted.any()) tape::record(primitive, inputs, attributes, outputs, survey.wanted);
  return outputs;
}

void apply_into(TensorList targets, const Primitive& primitive, TensorList inputs,
                Attributes attributes) {
  const AutocastMode off(nullptr);
  const Specs specs = primitive.infer(inputs, attributes);
  const Survey survey(primitive, inputs, specs);
  bool recorded = survey.wanted.any();
  for (size_t i = 0; i < targets.size(); ++i) {
    const Tensor& target = targets[i];

    check(broadcasts_to(specs[i].shape, target.shape()),
          "a result of shape {} cannot be written in place into the shape {}", specs[i].shape,
          target.shape());
    check(target.is_contiguous() || !target.geometry().repeats_elements(),
          "cannot write into a broadcast view of shape {}; clone it first", target.shape());
    // Another thread may use the rest of the storage. Were it to change the layout, it would miss
    // this write.
    if (target.has_data() && !target.storage().is_row_major() && !target.is_channels_last())
      target.storage().data();
    if (modes().grad && (survey.wanted.any() || tape::requires_grad(target))) {
      tape::check_writable(target);
      recorded = true;
    }
  }

  if (survey.captured || !targets[0].has_data()) [[unlikely]] {
    Tracer& program = tracer();
    const Tensors results = apply(primitive, inputs, attributes);
    for (size_t i = 0; i < targets.size(); ++i) {
      const Tensor value = program.fitted(results[i], targets[i].spec());
      if (recorded) tape::record_write(targets[i], value);
      program.write(targets[i], value);
    }
    return;
  }
  const Route route(primitive, inputs, specs, survey);
  if (!recorded && targets[0].place() == survey.place && route.has_kernel(inputs, attributes) &&
      can_write_directly(targets, primitive, inputs)) {
    Tensors outputs(targets.begin(), targets.end());
    const Writing writing(targets);
    return route.run({inputs, attributes, outputs});
  }
  const Tensors results = apply_sparing(targets, primitive, inputs, attributes, survey.wanted);
  for (size_t i = 0; i < targets.size(); ++i) {
    copy_elements(results[i], targets[i]);
    targets[i].storage().bump_version();
    if (recorded) tape::record_write(targets[i], results[i]);
  }
}

}  // namespace paddle
