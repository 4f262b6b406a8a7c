#pragma once

#include <cassert>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "paddle/core/tensor.h"

namespace paddle {

namespace ops {
class Elementwise;
}
namespace ir {
struct Program;
using ProgramRef = std::shared_ptr<const Program>;
}  // namespace ir

// A primitive's attributes are a plain struct of its choosing. The struct lists its fields, which
// is all that a program needs to compare, print, save and bind it.
struct Field {
  std::string_view name;
  std::variant<bool*, int*, int64_t*, double*, Dim*, Shape*, Ints*, Ranges*, std::vector<double>*,
               std::string*, DType*, Place*, ErrorKind*, const ops::Elementwise**, ir::ProgramRef*>
      value;
};
using Fields = SmallVector<Field, 9>;

template <class T>
Fields fields_of(T& attributes) {
  return attributes.fields();
}
inline Fields fields_of(Shape& shape) { return {{"shape", &shape}}; }
inline Fields fields_of(Ints& permutation) { return {{"permutation", &permutation}}; }
inline Fields fields_of(Ranges& ranges) { return {{"ranges", &ranges}}; }
inline Fields fields_of(TensorSpec& spec) {
  return {{"shape", &spec.shape}, {"dtype", &spec.dtype}, {"place", &spec.place}};
}

struct AttributeType {
  // A copy, or for null, a value of defaults.
  std::shared_ptr<void> (*make)(const void* source);
  Fields (*fields)(void* value);
};

template <class T>
inline constexpr AttributeType kAttributes{
    [](const void* source) -> std::shared_ptr<void> {
      return source ? std::make_shared<T>(*static_cast<const T*>(source)) : std::make_shared<T>();
    },
    [](void* value) { return fields_of(*static_cast<T*>(value)); }};

// A borrowed view of attributes.
class Attributes {
 public:
  Attributes() = default;
  template <class T>
    requires(!std::is_base_of_v<Attributes, T>)
  Attributes(const T& value) : value_(&value), type_(&kAttributes<T>) {}

  template <class T>
  const T& as() const {
    assert(type_ == &kAttributes<T>);
    return *static_cast<const T*>(value_);
  }
  const AttributeType* type() const { return type_; }

  // For reading alone.
  Fields fields() const { return type_ ? type_->fields(const_cast<void*>(value_)) : Fields(); }
  bool operator==(const Attributes& other) const;
  void collect_symbols(Symbols& symbols) const;

 private:
  friend class OwnedAttributes;

  const void* value_ = nullptr;
  const AttributeType* type_ = nullptr;
};

// A copy, for a call that outlives its caller: on the tape or in a program. Its fields may be set
// until it is shared.
class OwnedAttributes : public Attributes {
 public:
  OwnedAttributes() = default;
  explicit OwnedAttributes(Attributes source) : OwnedAttributes(source.type_, source.value_) {}
  explicit OwnedAttributes(const AttributeType* type, const void* source = nullptr)
      : owner_(type ? type->make(source) : nullptr) {
    value_ = owner_.get();
    type_ = type;
  }

 private:
  std::shared_ptr<void> owner_;
};

OwnedAttributes substituted(Attributes attributes, Substitution& sizes);

}  // namespace paddle
