#include "paddle/dispatch/profile.h"

#include <unistd.h>

#include <chrono>
#include <mutex>
#include <utility>

namespace paddle::profile {
namespace {

// A profile that is left on stops growing here.
constexpr size_t kMostEvents = 4'000'000;

std::mutex mutex;
std::vector<Event> events;

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void start() {
  const std::scoped_lock lock(mutex);
  events.clear();
  is_on = true;
}

std::vector<Event> stop() {
  const std::scoped_lock lock(mutex);
  is_on = false;
  return std::exchange(events, {});
}

Span::Span(std::string_view name) : name_(name), start_(now()) {}

Span::~Span() {
  const Event event{name_, gettid(), start_, now()};
  const std::scoped_lock lock(mutex);
  if (is_on && events.size() < kMostEvents) events.push_back(event);
}

}  // namespace paddle::profile
