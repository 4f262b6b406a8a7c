#include "paddle/core/error.h"

#include <array>
#include <sstream>

namespace paddle {
namespace {

constexpr std::array kCategories = {"InvalidArgument",   "InvalidType",      "OutOfRange",
                                    "NotFound",          "PermissionDenied", "PreconditionNotMet",
                                    "ResourceExhausted", "Unimplemented",    "Fatal",
                                    "External",          "Uncapturable"};

}  // namespace

Error::Error(ErrorKind kind, std::string_view detail, std::string_view op)
    : kind_(kind), message_(format("({}) {}", kCategories[static_cast<int>(kind)], detail)) {
  if (!op.empty()) blame(op);
}

void Error::blame(std::string_view op) {
  if (!std::exchange(blamed_, true) && !op.empty())
    message_.insert(message_.find(' ') + 1, format("{}: ", op));
}

void Error::locate(std::string_view location) {
  if (!location.empty() && !std::exchange(located_, true)) message_ += format(" (at {})", location);
}

std::string detail::format(std::string_view pattern, std::initializer_list<Printable> values) {
  std::ostringstream out;
  for (const Printable& printable : values) {
    const size_t hole = pattern.find("{}");
    if (hole == std::string_view::npos) break;
    printable.print(out << pattern.substr(0, hole), printable.value);
    pattern.remove_prefix(hole + 2);
  }
  out << pattern;
  return out.str();
}

}  // namespace paddle
