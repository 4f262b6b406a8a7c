#include "paddle/backends/cuda/launch.h"

#include <bit>
#include <mutex>
#include <unordered_map>

namespace paddle::cuda {
namespace {

constexpr std::pair<std::string_view, std::string_view> kSources[] = {
#include "kernel_sources.inc"
};

// About what fills a large GPU. It is the same on all, so that sums are too.
constexpr int64_t kEnoughBlocks = 1024;

unsigned block_count(int64_t items, int64_t per_block) {
  const int64_t blocks = ceil_div(items, per_block);
  check(blocks <= INT32_MAX, "{} items are too many for one GPU kernel", items);
  return blocks;
}

unsigned power_of_two(int64_t wanted, int64_t lowest, int64_t highest) {
  return std::bit_ceil<unsigned>(std::clamp(wanted, lowest, highest));
}

std::string instance_name(std::string_view name,
                          std::initializer_list<TemplateArgument> arguments) {
  std::string instance(name);
  char separator = '<';
  for (const TemplateArgument& argument : arguments) {
    (instance += std::exchange(separator, ',')) += argument.text;
  }
  return arguments.size() > 0 ? instance += '>' : instance;
}

}  // namespace

Tensor on_gpu(const Tensor& x) {
  if (!x || !x.place().is_host()) return x;
  Tensor uploaded = scratch(x.shape(), x.dtype());
  copy_elements(x, uploaded);
  return uploaded;
}

Tensor window(const Tensor& x, const Shape& shape, int64_t offset) {
  return x.alias({shape, row_major_strides(shape), x.geometry().offset + offset});
}

Grid flat_grid(int64_t count) { return {{block_count(count, kBlock), 1, 1}, {kBlock, 1}}; }

Grid row_grid(int64_t rows, int64_t packs) {
  const unsigned threads = power_of_two(packs / 4, kWarp, 512);
  const unsigned rows_per_block = threads == kWarp ? 4 : 1;
  return {{block_count(rows, rows_per_block), 1, 1}, {threads, rows_per_block}};
}

Grid column_grid(int64_t rows, int64_t packs) {
  const unsigned across = rows <= 16 ? kBlock : power_of_two(packs, 1, kWarp);
  const unsigned down = kBlock / across;
  const unsigned tiles = block_count(packs, across);
  // A thread adds up at most a few hundred values, and at least enough to pay for another level.
  const int64_t each = ceil_div(rows, down);
  const int64_t runs =
      each <= 32 ? 1 : std::clamp(kEnoughBlocks / tiles, ceil_div(each, 256), each / 8);
  return {{tiles, static_cast<unsigned>(std::min<int64_t>(runs, UINT16_MAX)), 1}, {across, down}};
}

int pack_width(int64_t length, TensorList tensors) {
  const int64_t width = std::min<int64_t>(16 / item_size(tensors[0].dtype()), 8);
  const auto fits = [&](const Tensor& x) { return !x || x.geometry().offset % width == 0; };
  return length % width == 0 && std::ranges::all_of(tensors, fits) ? static_cast<int>(width) : 1;
}

const char* type_name(DType dtype) {
  constexpr std::array<const char*, kDTypeCount> kNames = {
      "bool",    "uint8_t",  "int8_t", "int16_t", "int32_t",        "int64_t",
      "Float16", "BFloat16", "float",  "double",  "Complex<float>", "Complex<double>"};
  return kNames[static_cast<int>(dtype)];
}

std::string_view kernel_source(std::string_view file) {
  return std::ranges::find(kSources, file, [](const auto& entry) { return entry.first; })->second;
}

Function::Function(std::string_view file, std::string_view name,
                   std::initializer_list<TemplateArgument> arguments) {
  const std::string instance = instance_name(name, arguments);
  *this = Function(instance, [&] { return Text{std::string(kernel_source(file)), instance}; });
}

// Sizes are never part of a key, so a program's kernels are few, and all are kept.
Function::Function(const std::string& key, const std::function<Text()>& write) {
  static std::mutex mutex;
  static auto& compiled = *new std::unordered_map<std::string, void*>;
  const std::lock_guard lock(mutex);
  void*& handle = compiled[key];
  if (!handle) {
    const auto [source, name] = write();
    const std::string whole =
        format("{}{}{}", kernel_source("arguments"), kernel_source("common"), source);
    handle = runtime().compile(whole.c_str(), name.c_str());
  }
  handle_ = handle;
}

void Function::launch(const Grid& grid, const void* const* addresses) const {
  if (grid.blocks[0] > 0) runtime().launch(handle_, grid, const_cast<void**>(addresses));
}

FaultSlot::FaultSlot() : slot_(scratch({sizeof(Fault)}, DType::kUInt8)) {
  const Fault none{};
  runtime().upload(slot_.bytes(), &none, sizeof(none));
}

Fault FaultSlot::read() const {
  Fault fault{};
  runtime().download(&fault, slot_.bytes(), sizeof(fault));
  return fault;
}

}  // namespace paddle::cuda
