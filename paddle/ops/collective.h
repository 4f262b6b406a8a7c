#pragma once

#include <string>

#include "paddle/dispatch/apply.h"

// An exchange with the other processes of a job. The embedding language owns the transport.
namespace paddle::ops {

struct Collective {
  std::string op;    // the public function, for messages
  std::string kind;  // "all_reduce", "broadcast" and so on
  int64_t channel = 0;
  int64_t peer = 0;
  std::string reduction;
  Shape shape;   // of the result
  Shape counts;  // the elements for each rank and then from each, where those differ

  Fields fields() {
    return {{"op", &op},        {"kind", &kind},           {"channel", &channel},
            {"peer", &peer},    {"reduction", &reduction}, {"shape", &shape},
            {"counts", &counts}};
  }
};

// Gives what this process receives, as a new tensor.
extern const Primitive kCollective;

// It may be called with or without the interpreter's lock.
inline Tensor (*transport)(const Tensor& sent, const Collective& collective) = nullptr;

}  // namespace paddle::ops
