#include "paddle/pybind/tensor_object.h"

#include <structmember.h>

#include "paddle/autograd/history.h"
#include "paddle/ir/capture.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/exchange.h"

namespace paddle::python {
namespace {

TensorObject* as_object(PyObject* self) { return reinterpret_cast<TensorObject*>(self); }

// Dead objects of the plain type, with their fields cleared. Reusing one is a tenth of a small op.
constexpr size_t kMostSpares = 64;
SmallVector<PyObject*, kMostSpares> spares;

PyObject* allocate(PyTypeObject* type) {
  if (type != tensor_type || spares.empty()) return type->tp_alloc(type, 0);
  PyObject* self = PyObject_Init(spares.back(), type);
  spares.pop_back();
  PyObject_GC_Track(self);
  return self;
}

py::object make_object(PyTypeObject* type, Tensor tensor) {
  py::object self = checked(allocate(type));
  tensor.impl().binding = self.ptr();
  as_object(self.ptr())->tensor = std::move(tensor);  // zeroed memory is an undefined tensor
  return self;
}

PyObject* create(PyTypeObject* type, PyObject* /*args*/, PyObject* /*kwargs*/) {
  return guarded("Tensor", [&] { return make_object(type, Tensor::empty({0}, default_dtype())); });
}

int initialize(PyObject* self, PyObject* args, PyObject* kwargs) {
  return guarded("Tensor", -1, [&] {
    const Py_ssize_t count = PyTuple_GET_SIZE(args);
    check<ErrorKind::kInvalidType>(count <= 1 && (!kwargs || PyDict_GET_SIZE(kwargs) == 0),
                                   "takes at most one positional argument");
    if (count == 1)
      autograd::share_elements(held_tensor(self), from_python<Tensor>(PyTuple_GET_ITEM(args, 0)));
    return 0;
  });
}

// The node that nothing but this object keeps alive. Its callbacks are this object's to report to
// the garbage collector: a hook that mentions its own tensor is a cycle.
autograd::Node* private_node(PyObject* self) {
  const Tensor& tensor = held_tensor(self);
  autograd::Node* node = tensor && tensor.impl().unique() ? autograd::held_node(tensor) : nullptr;
  return node && node->unique() ? node : nullptr;
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_object(self)->dict);
  const autograd::Node* node = private_node(self);
  if (!node) return 0;
  const auto function_of = [](const autograd::Callback* callback) {
    return callback ? static_cast<const PythonCallback*>(callback)->function.ptr() : nullptr;
  };
  Py_VISIT(function_of(node->callback()));
  for (const autograd::Tap& tap : node->taps) {
    for (const auto& [key, hook] : tap.hooks) {
      if (hook.use_count() == 1) Py_VISIT(function_of(hook.get()));
    }
  }
  return 0;
}

int clear(PyObject* self) {
  Py_CLEAR(as_object(self)->dict);
  if (private_node(self)) autograd::set_edge(held_tensor(self), {});
  return 0;
}

void destroy(PyObject* self) {
  TensorObject* object = as_object(self);
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  // The code that runs below must not find this object again through its tensor.
  if (object->tensor) object->tensor.impl().binding = nullptr;
  if (object->weak_references) PyObject_ClearWeakRefs(self);
  Py_CLEAR(object->dict);
  object->tensor = {};
  if (type == tensor_type && !type->tp_finalize && spares.size() < kMostSpares) {
    spares.push_back(self);
  } else {
    type->tp_free(self);
  }
  Py_DECREF(type);
}

class Hook final : public PythonCallback {
 public:
  using PythonCallback::PythonCallback;
  Tensors call(TensorList grads, TensorList /*saved*/) override {
    const py::object replacement = function(wrap(grads[0]));
    return replacement.is_none() ? Tensors() : Tensors{from_python<Tensor>(replacement)};
  }
};

template <auto kGet>
PyGetSetDef property(const char* name, setter set = nullptr) {
  const getter get = [](PyObject* self, void*) {
    return guarded("", [&] { return to_python(kGet(unwrap(self))); });
  };
  return {name, get, set, nullptr, const_cast<char*>(name)};
}

template <class Value, void (*kSet)(const Tensor&, const Value&)>
int set_property(PyObject* self, PyObject* value, void* name) {
  return guarded(static_cast<const char*>(name), -1, [&] {
    kSet(unwrap(self), from_python<Value>(value ? value : Py_None));
    return 0;
  });
}

void set_stop_gradient(const Tensor& x, const bool& stop) {
  if (modes().tracer) ir::current_capture()->check_requirement(x, !stop);
  autograd::set_requires_grad(x, !stop);
}
void set_grad(const Tensor& x, const OptionalTensor& grad) { autograd::set_grad(x, grad); }

template <auto kFunction>
PyMethodDef method(const char* name, const char* signature = nullptr) {
  static const char* op = name;
  const FastFunction entry = [](PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
    SmallVector<PyObject*, 4> all = {self};
    all.append(arguments, arguments + count);
    return guarded(op, [&] { return call_converted(+kFunction, all.data(), count + 1); });
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(entry)), METH_FASTCALL,
          signature};
}

py::object grad_fn_name(const Tensor& x) {
  if (autograd::is_leaf(x)) return py::none();
  return py::str(autograd::held_node(x)->name());
}

py::object device_of(const Tensor& x) {
  return py::make_tuple(name_of(x.place().kind), x.place().index);
}

int64_t add_hook(const Tensor& x, py::handle hook) {
  return autograd::add_hook(x, std::make_shared<Hook>(hook));
}

PyGetSetDef properties[] = {
    property<[](const Tensor& x) -> const Shape& { return x.shape(); }>("shape"),
    property<[](const Tensor& x) {
      for (Dim size : x.shape()) size.value();  // only known sizes have strides
      return x.strides();
    }>("strides"),
    property<[](const Tensor& x) { return x.rank(); }>("ndim"),
    property<[](const Tensor& x) { return x.impl().numel; }>("size"),
    property<[](const Tensor& x) { return x.dtype(); }>("dtype"),
    property<[](const Tensor& x) { return x.version(); }>("inplace_version"),
    property<[](const Tensor& x) { return !autograd::requires_grad(x); }>(
        "stop_gradient", set_property<bool, set_stop_gradient>),
    property<autograd::is_leaf>("is_leaf"),
    property<autograd::grad_of>("grad", set_property<OptionalTensor, set_grad>),
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
    {}};

PyMethodDef methods[] = {
    method<to_numpy>("numpy",
                     "numpy($self, /)\n--\n\nA copy as an array. bfloat16 comes as uint16 bits."),
    method<[](const Tensor& x) { return x.alias(); }>(
        "detach", "detach($self, /)\n--\n\nThe same memory, with no history."),
    method<[](const Tensor& x) { return x.is_contiguous(); }>(
        "is_contiguous", "is_contiguous($self, /)\n--\n\nWhether it is row-major."),
    method<[](const Tensor& x) {
      check<ErrorKind::kUncapturable>(x.has_data(), "a captured tensor has no memory");
      x.storage().expose();
      return reinterpret_cast<uintptr_t>(x.bytes());
    }>("data_ptr", "data_ptr($self, /)\n--\n\nThe address of the first element."),
    method<autograd::retain_grad>(
        "retain_grads",
        "retain_grads($self, /)\n--\n\nHas backward fill `grad`, as it does for a leaf."),
    method<[](const Tensor& x) { return with_data(x).item(); }>("_item"),
    method<[](const Tensor& x) { return x.is_literal(); }>("_is_number"),
    method<device_of>("_device"),
    method<grad_fn_name>("_grad_fn_name"),
    method<add_hook>("_add_hook"),
    method<autograd::remove_hook>("_remove_hook"),
    method<autograd::share_elements>("_share"),
    method<autograd::become>("_become"),
    {}};

PyMemberDef members[] = {
    {"__dictoffset__", T_PYSSIZET, offsetof(TensorObject, dict), READONLY},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(TensorObject, weak_references), READONLY},
    {}};

}  // namespace

const Tensor& lifted(const Tensor& tensor) {
  ir::Capture* capture = ir::current_capture();
  return capture ? capture->lift(tensor) : tensor;
}

Tensor with_data(const Tensor& tensor) {
  return tensor.has_data() ? tensor : static_cast<ir::Capture&>(tracer()).evaluate(tensor);
}

py::object wrap(Tensor tensor) {
  if (!tensor) return py::none();
  if (!tensor.has_data() && modes().tracer) [[unlikely]]
    tensor = ir::current_capture()->original_of(tensor);
  // A subclass runs Python code while it dies, with a count of zero, before `destroy` is reached.
  auto* existing = static_cast<PyObject*>(tensor.impl().binding);
  if (!existing) return make_object(tensor_type, std::move(tensor));
  return Py_REFCNT(existing) > 0 ? py::reinterpret_borrow<py::object>(existing)
                                 : wrap(tensor.alias());
}

void add_tensor_type(py::module_& module) {
  std::vector<PyType_Slot> slots = {
      {Py_tp_new, reinterpret_cast<void*>(create)},
      {Py_tp_init, reinterpret_cast<void*>(initialize)},
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
      {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
      {Py_tp_clear, reinterpret_cast<void*>(clear)},
      {Py_tp_getset, properties},
      {Py_tp_methods, methods},
      {Py_tp_members, members},
  };
  append_protocol_slots(slots);
  slots.push_back({});
  PyType_Spec spec{"paddle.Tensor", sizeof(TensorObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots.data()};
  const py::handle type = checked(PyType_FromSpec(&spec)).release();
  tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  module.add_object("Tensor", type);
}

}  // namespace paddle::python
