// Stands in for this folder in a build without oneDNN.

#include "paddle/backends/cpu/backend.h"

std::optional<std::string> paddle::cpu::onednn_version() { return std::nullopt; }
