#pragma once

#include <deque>

#include "paddle/autograd/node.h"
#include "paddle/dispatch/tracer.h"
#include "paddle/ir/function.h"
#include "paddle/ir/graph.h"

namespace paddle::ir {

// The trace of a captured tensor. A root holds the present value of some elements. A view holds
// the op that leads to it from its parent, and is read again whenever the root has been written.
struct Traced final : Trace {
  uint64_t capture = 0;
  Value value = kAbsent;
  ViewStep step;
  // Whether its elements lie in order depends on the sizes that the program runs with.
  bool has_open_strides = false;

  // It may alias a tensor that has since been written, so its value is in doubt.
  bool doubtful = false;

  Traced* parent_view() const { return static_cast<Traced*>(parent.get()); }
  Traced& root_view() { return *static_cast<Traced*>(root); }
};

// Turns the ops that a thread runs into a pure program.
//
// The tape runs as it does in eager mode, on tensors without data, so gradients that are taken
// inside become nodes too. Where the tape and the flow of data part ways, as at `detach` or a write
// under `no_grad`, markers record it: the program's own gradient is always the tape's.
class Capture final : public Tracer, public std::enable_shared_from_this<Capture> {
 public:
  struct Options {
    std::shared_ptr<Capture> parent;  // of a region
    // Gradients flow to every float input, so that the program serves whichever are wanted later.
    bool differentiable = false;
    // Views of the parent are read through their base, so that a write to either reaches both.
    bool follows_views = true;
    std::string (*locate)() = nullptr;
  };

  explicit Capture(Options options, Graph graph = {});

  Graph& graph() { return graph_; }
  // Changes whenever the captured code does something.
  int64_t revision() const { return revision_; }

  Tensor input(const TensorSpec& spec, bool requires_grad);
  // What stands for a tensor from outside, which becomes an input. Other tensors stand for
  // themselves. The embedding language passes each tensor that it hands to an op through here.
  const Tensor& lift(const Tensor& tensor);
  void generalize(const Tensor& tensor, const Shape& shape);
  // Raises if this would change the stop_gradient of a tensor from outside a region.
  void check_requirement(const Tensor& tensor, bool requires_grad) const;
  // The inverse of `lift`.
  Tensor original_of(const Tensor& tensor) const;

  // The value that an op reading the tensor would take, with or without a path for its gradient.
  Value operand(const Tensor& tensor, bool with_gradient);
  // A new tensor without history.
  Tensor handle(Value value);
  bool knows(Dim size) const;
  // Whether the tensor is this capture's, and follows from constants alone.
  bool is_constant(const Tensor& tensor);
  // The real tensor, or whether its one element is true.
  Tensor evaluate(const Tensor& tensor);
  bool truth(const Tensor& tensor);
  // Goes back to when the graph had this many values and nodes. No later tensor may be used again.
  void rewind(size_t values, size_t nodes);

  // Notes that the two may or may not share elements, depending on how the program runs.
  void may_alias(const Tensor& a, const Tensor& b);
  // Notes that the tensor may or may not have been written.
  void doubt(const Tensor& tensor);

  // All that has been captured so far, and the tensors from outside that it takes.
  Region finish(TensorList outputs, bool for_test = false);

  Tensors record(const Primitive& primitive, TensorList inputs, Attributes attributes,
                 const Specs& specs, Slots wanted) override;
  bool keeps_composites() const override { return options_.differentiable; }
  Shape read_sizes(const Tensor& integers) override;
  Tensor fitted(const Tensor& value, const TensorSpec& target) override;
  void write(const Tensor& target, const Tensor& value) override;
  Tensor snapshot(const Tensor& tensor) override;
  Tensor reread(const Tensor& base, const Tensor& view) override;
  Tensor updated(const Tensor& base, const Tensor& view, const Tensor& value) override;
  void touch_gradients() override;
  Tensors with_gradient(TensorList inputs, TensorList outputs, TensorList saved,
                        const Rule& backward) override;

 private:
  friend class Finisher;

  struct Input {
    enum class Kind : uint8_t { kDeclared, kExternal, kGradient } kind;
    Tensor tensor;    // that stands for it
    Tensor original;  // of an external
    Ref<Traced> trace;
    Value value;
    Tensor leaf;  // what its gradient reaches: itself, unless it poses as the result of an op
    uint64_t rewrites;
    InputUse use;
    Input* gradient = nullptr;
    bool hooked = false;
    bool relied_on = false;  // its contents, as the parent knows them, were taken for granted
  };

  Input& add_input(Input::Kind kind, const TensorSpec& spec, bool requires_grad, bool is_leaf);
  const Tensor& add_external(const Tensor& outer, const Shape& shape);
  const Tensor& remember(const Tensor& outer, Tensor inner);
  const Input* input_at(const Trace& root) const;
  std::optional<Shape> inherited_integers(Value value);

  Traced& traced(const Tensor& tensor) const;
  Value value_of(Traced& trace);
  Value carrier_of(autograd::Edge edge) const;
  void make_views(const Primitive& primitive, const Tensor& input, Attributes attributes,
                  Tensors& outputs);
  Tensors call_as_region(const Primitive& primitive, TensorList inputs, Attributes attributes,
                         const Specs& specs);
  // The roots that may share elements with this one, itself included.
  std::vector<Traced*> possible_aliases(Traced& root) const;

  const Options options_;
  const uint64_t id_;
  int64_t revision_ = 0;
  Graph graph_;
  Symbols symbols_;
  std::deque<Input> inputs_;
  std::unordered_map<const Trace*, Input*> inputs_by_trace_;
  // Both directions of `lift`, which also keep each other's keys alive.
  std::unordered_map<const TensorImpl*, Tensor> lifted_, originals_;
  // For each edge of the tape, the value whose gradient it takes.
  std::map<std::pair<uint64_t, uint32_t>, Value> carriers_;
  std::unordered_map<Value, Value> detached_;
  std::vector<std::pair<Ref<Traced>, Ref<Traced>>> may_alias_;
  bool touches_gradients_ = false;
};

// The capture that this thread is making, if any.
inline Capture* current_capture() { return static_cast<Capture*>(modes().tracer); }

// The ops that lead from `base` to `view`.
std::vector<ViewStep> steps_between(const Trace* base, const Trace* view);

}  // namespace paddle::ir
