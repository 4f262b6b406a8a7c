#include "paddle/dispatch/attributes.h"

namespace paddle {
namespace {

template <class Visitor>
void each_dim(const Fields& fields, const Visitor& visit) {
  for (const auto& [name, value] : fields) {
    if (Dim* const* dim = std::get_if<Dim*>(&value)) {
      visit(**dim);
    } else if (Shape* const* shape = std::get_if<Shape*>(&value)) {
      std::ranges::for_each(**shape, visit);
    } else if (Ranges* const* ranges = std::get_if<Ranges*>(&value)) {
      for (Range& range : **ranges) {
        visit(range.start);
        visit(range.count);
      }
    }
  }
}

}  // namespace

bool Attributes::operator==(const Attributes& other) const {
  return type_ == other.type_ &&
         std::ranges::equal(fields(), other.fields(), [](const Field& a, const Field& b) {
           return std::visit([&]<class T>(T* value) { return *value == *std::get<T*>(b.value); },
                             a.value);
         });
}

void Attributes::collect_symbols(Symbols& symbols) const {
  each_dim(fields(), [&](Dim dim) { paddle::collect_symbols(dim, symbols); });
}

OwnedAttributes substituted(Attributes attributes, Substitution& sizes) {
  OwnedAttributes copy(attributes);
  each_dim(copy.fields(), [&](Dim& dim) { dim = sizes(dim); });
  return copy;
}

}  // namespace paddle
