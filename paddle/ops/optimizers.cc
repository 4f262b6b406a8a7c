#include "paddle/ops/optimizers.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/joining.h"

namespace paddle::ops {
namespace {

constexpr size_t kBeta1PowList = 3;
constexpr size_t kBeta2PowList = 4;

// An update has either `kStates` lists of states, or one more.
template <size_t kStates>
Specs infer(TensorList inputs, Attributes attributes) {
  const auto& update = attributes.as<Update>();
  const size_t count = update.count();
  const TensorList lists = inputs.first(inputs.size() - 2);
  check(count > 0 && update.decoupled_decay.size() == count &&
            (lists.size() == (kStates + 2) * count || lists.size() == (kStates + 3) * count) &&
            std::ranges::all_of(inputs.first(lists.size() + 1), &Tensor::operator bool),
        "every list needs an entry for each of the {} parameters", count);
  const Tensor& rates = Update::rates(inputs);
  check(rates.dtype() == DType::kFloat64 && rates.shape() == Shape(1, std::ssize(update.l2)) &&
            rates.place().is_host(),
        "each of the {} parameters needs a learning rate", count);
  Specs specs;
  specs.reserve(inputs.size());
  for (size_t i = 0; i < lists.size(); ++i) {
    const Tensor& param = inputs[i % count];
    const Tensor& input = inputs[i];
    const bool is_gradient = i + count >= lists.size();
    const bool is_power =
        !is_gradient && (i / count == kBeta1PowList || i / count == kBeta2PowList);
    check(is_power ? input.numel() == 1 : may_equal(input.shape(), param.shape()),
          "a gradient or state of shape {} does not fit a parameter of shape {}", input.shape(),
          param.shape());
    check(widened(input.dtype()) == widened(param.dtype()),
          "a {} gradient or state does not fit a {} parameter", input.dtype(), param.dtype());
    if (!is_gradient) specs.push_back(input.spec());
  }
  check_dtype(inputs[0], kFloats, "a parameter");
  check(!inputs.back() || inputs.back().numel() == 1, "the gradients' factor must be one number");
  return specs;
}

// Applies `rule(values, gradient, rate, i)`, which replaces parameter i and its states, to each.
template <class Rule>
Tensors define(TensorList inputs, const Update& update, Rule rule) {
  const size_t count = update.count();
  Tensors outputs(inputs.size() - 2 - count);
  for (size_t i = 0; i < count; ++i) {
    Tensors values;
    for (size_t j = i; j < outputs.size(); j += count) values.push_back(inputs[j]);
    Tensor grad = inputs[outputs.size() + i];
    if (inputs.back()) grad = grad * cast(view_as(inputs.back(), {}), grad.dtype());
    const Tensor rate = view_as(narrow(Update::rates(inputs), 0, {i, 1}), {});
    rule(values, update.l2[i] == 0 ? grad : scale(values[0], update.l2[i], grad),
         cast(rate, widened(grad.dtype())), i);
    for (size_t j = 0; j < values.size(); ++j) outputs[j * count + i] = values[j];
  }
  return outputs;
}

Tensors momentum_definition(TensorList inputs, Attributes attributes) {
  const auto& update = attributes.as<Update>();
  return define(inputs, update, [&](Tensors& values, Tensor step, const Tensor& rate, size_t) {
    if (values.size() > 1) {
      values[1] = scale(values[1], update.momentum, step);
      step = update.nesterov ? scale(values[1], update.momentum, step) : values[1];
    }
    values[0] = values[0] - rate * step;
  });
}

Tensors adam_definition(TensorList inputs, Attributes attributes) {
  const auto& update = attributes.as<Update>();
  return define(inputs, update,
                [&](Tensors& values, const Tensor& grad, const Tensor& rate, size_t i) {
                  values[1] = update.beta1 * values[1] + (1 - update.beta1) * grad;
                  values[2] = update.beta2 * values[2] + (1 - update.beta2) * square(grad);
                  const Tensor second =
                      values.size() > 5 ? values[5] = maximum(values[5], values[2]) : values[2];
                  const auto unbiased = [&](const Tensor& moment, size_t power) {
                    return moment / (1 - view_as(values[power], {}));
                  };
                  values[0] = values[0] * (1 - rate * update.decoupled_decay[i]) -
                              rate * unbiased(values[1], kBeta1PowList) /
                                  (sqrt(unbiased(second, kBeta2PowList)) + update.epsilon);
                  values[kBeta1PowList] = values[kBeta1PowList] * update.beta1;
                  values[kBeta2PowList] = values[kBeta2PowList] * update.beta2;
                });
}

// `lists` are the parameters, the states and the gradients. A kernel sees one dtype at a time.
void run(const Primitive& primitive, std::span<const TensorList> lists, const Rates& rates,
         Doubles l2, Doubles decoupled_decay, const Tensor& grad_scale, const Update& settings) {
  const TensorList params = lists[0];
  const auto fits = [&](const auto& list) { return list.size() == params.size(); };
  check(std::ranges::all_of(lists, fits) && rates.shape() == Shape{std::ssize(params)} &&
            fits(l2) && fits(decoupled_decay),
        "every list needs an entry for each of the {} parameters", params.size());
  const GradMode no_grad(false);
  DTypeSet done;
  for (const Tensor& first : params) {
    if (done.contains(first.dtype())) continue;
    done = done | DTypeSet{first.dtype()};
    const auto pick = [&](const auto& list, auto& picked) {
      for (size_t i = 0; i < params.size(); ++i) {
        if (params[i].dtype() == first.dtype()) picked.push_back(list[i]);
      }
    };
    Update update = settings;

    pick(l2, update.l2);
    pick(decoupled_decay, update.decoupled_decay);
    Tensors inputs;
    inputs.reserve(lists.size() * update.count() + 2);
    for (const TensorList& list : lists) pick(list, inputs);
    Tensors own_rates;
    if (update.count() < params.size())
      pick(split_into(rates, Shape(params.size(), 1), 0), own_rates);
    inputs.push_back(own_rates.empty() ? Tensor(rates) : concat(own_rates, 0));
    inputs.back().impl().placeless = true;
    inputs.push_back(grad_scale);
    const TensorList targets(inputs.data(), (lists.size() - 1) * update.count());
    apply_into(targets, primitive, inputs, update);
  }
}

}  // namespace

const Primitive kMomentum{.name = "momentum",
                          .operands = "xx?*",
                          .attributes = &kAttributes<Update>,
                          .infer = infer<0>,
                          .definition = momentum_definition,
                          .traits = kUpdatesInputs};

const Primitive kAdam{.name = "adam",
                      .operands = "xx?*",
                      .attributes = &kAttributes<Update>,
                      .infer = infer<4>,
                      .definition = adam_definition,
                      .traits = kUpdatesInputs};

void sgd(TensorList params, TensorList grads, const Rates& rates, Doubles l2,
         const Tensor& grad_scale) {
  run(kMomentum, std::array{params, grads}, rates, l2, std::vector<double>(l2.size()), grad_scale,
      {});
}

void momentum(TensorList params, TensorList grads, TensorList velocities, const Rates& rates,
              Doubles l2, const Tensor& grad_scale, double momentum, bool nesterov) {
  run(kMomentum, std::array{params, velocities, grads}, rates, l2, std::vector<double>(l2.size()),
      grad_scale, {.momentum = momentum, .nesterov = nesterov});
}

void adam(TensorList params, TensorList grads, TensorList moment1, TensorList moment2,
          TensorList moment2_max, TensorList beta1_pow, TensorList beta2_pow, const Rates& rates,
          Doubles l2, Doubles decoupled_decay, const Tensor& grad_scale, double beta1, double beta2,
          double epsilon) {
  SmallVector<TensorList, 7> lists = {params, moment1, moment2, beta1_pow, beta2_pow};
  if (!moment2_max.empty()) lists.push_back(moment2_max);
  lists.push_back(grads);
  run(kAdam, lists, rates, l2, decoupled_decay, grad_scale,
      {.beta1 = beta1, .beta2 = beta2, .epsilon = epsilon});
}

}  // namespace paddle::ops
