#pragma once

#include <exception>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "paddle/core/small_vector.h"

namespace paddle {

// The category opens the message and picks the Python exception class.
enum class ErrorKind : uint8_t {
  kInvalidArgument,     // ValueError
  kInvalidType,         // TypeError
  kOutOfRange,          // IndexError
  kNotFound,            // RuntimeError
  kPermissionDenied,    // RuntimeError
  kPreconditionNotMet,  // RuntimeError
  kResourceExhausted,   // MemoryError
  kUnimplemented,       // NotImplementedError
  kFatal,               // SystemError
  kExternal,            // OSError
  kUncapturable,        // CaptureError
};

class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string_view detail, std::string_view op = {});

  ErrorKind kind() const { return kind_; }
  const char* what() const noexcept override { return message_.c_str(); }
  // Checks don't know which public function they serve, so its name is added on the way out.
  // A name given earlier stays, even an empty one.
  void blame(std::string_view op);
  // The same for the line of the user's code that a program was captured from.
  void locate(std::string_view location);
  // The same message, as another kind of error.
  void recast(ErrorKind kind) { kind_ = kind; }

 private:
  ErrorKind kind_;
  bool blamed_ = false;
  bool located_ = false;
  std::string message_;
};

template <class T, uint32_t N>
std::ostream& operator<<(std::ostream& out, const SmallVector<T, N>& items) {
  out << '[';
  for (size_t i = 0; i < items.size(); ++i) out << (i ? ", " : "") << items[i];
  return out << ']';
}

namespace detail {

struct Printable {
  template <class T>
  explicit Printable(const T& printed)
      : value(&printed),
        print([](std::ostream& out, const void* p) { out << *static_cast<const T*>(p); }) {}

  const void* value;
  void (*print)(std::ostream&, const void*);
};

std::string format(std::string_view pattern, std::initializer_list<Printable> values);

}  // namespace detail

// Replaces each "{}" with the next value.
template <class... Values>
std::string format(std::string_view pattern, const Values&... values) {
  return detail::format(pattern, {detail::Printable(values)...});
}

template <ErrorKind kKind = ErrorKind::kInvalidArgument, class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* pattern, const Values&... values) {
  throw Error(kKind, paddle::format(pattern, values...));
}

template <ErrorKind kKind = ErrorKind::kInvalidArgument, class... Values>
void check(bool condition, const char* pattern, const Values&... values) {
  if (!condition) [[unlikely]]
    fail<kKind>(pattern, values...);
}

}  // namespace paddle
