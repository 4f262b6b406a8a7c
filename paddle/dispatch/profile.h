#pragma once

#include <atomic>
#include <string_view>
#include <vector>

// A log of the kernels that run, on all threads.
namespace paddle::profile {

struct Event {
  std::string_view name;
  int64_t thread;
  int64_t start, end;  // nanoseconds of the monotonic clock
};

inline std::atomic<bool> is_on = false;

void start();
std::vector<Event> stop();

// Logs its own lifetime.
class Span {
 public:
  explicit Span(std::string_view name);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

 private:
  std::string_view name_;
  int64_t start_;
};

}  // namespace paddle::profile
