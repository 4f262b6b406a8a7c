// Runs an elementwise expression over tiles that stay in the L1 cache, one precompiled loop per
// instruction, so that a long expression still reads and writes memory once.

#include <hwy/cache_control.h>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/tiles.h"
#include "paddle/backends/lanes.h"
#include "paddle/ops/elementwise.h"

namespace paddle::cpu {
namespace {

using expr::Opcode;

constexpr int64_t kTileBytes = 4096;
// Tiles a whole page apart would make the processor mistake loads for earlier stores.
constexpr int64_t kTilePitch = kTileBytes + kRepeatBytes;

struct alignas(kVectorBytes) Slot {
  Slot() {}  // NOLINT(modernize-use-equals-default): stays uninitialised
  std::byte bytes[kRepeatBytes];
};

// One thread's state. Operand 0 is the output, and the inputs follow in the order of the code.
class Evaluator {
 public:
  Evaluator(const expr::Expression& expression, DType lane, const DType* dtypes,
            bool streams = false)
      : expression_(expression),
        streams_(streams),
        lane_(lane),
        lanes_(kRepeatBytes / item_size(lane)),
        dtypes_(dtypes) {
    const size_t length = expression.code().size();
    const size_t vectors = length + expression.register_count() * (kTilePitch / kRepeatBytes);
    if (vectors > std::size(inline_)) spilled_.resize(vectors);
    repeated_ = spilled_.empty() ? inline_ : spilled_.data();
    tiles_ = repeated_[length].bytes;
    values_.resize(length);
    masks_.resize(length);
    repeated_from_.resize(length);
    if (lane == DType::kFloat32) spread_constants<float>();
    if (lane == DType::kFloat64) spread_constants<double>();
  }

  void run(const Block* blocks, int64_t rows, int64_t cols) {
    // In locals, since the compiler must assume that each loop overwrites the members.
    const auto code = expression_.code();
    const int* registers = expression_.registers().data();
    const TileLoop* loops = &tile_loop(lane_, Opcode{});
    const void** values = values_.data();
    int64_t* masks = masks_.data();
    const auto value = [=](int i) { return TileOperand{values[i], masks[i]}; };
    const auto is_tile = [&](size_t operand) {
      const Block& block = blocks[operand];
      return dtypes_[operand] == lane_ && block.col_stride == 1 &&
             (rows == 1 || block.row_stride == cols);
    };
    size_t operand = 0;
    for (size_t i = 0; i < code.size(); ++i) {
      const auto& [opcode, sources, constant] = code[i];
      std::byte* tile = tiles_ + registers[i] * kTilePitch;
      if (opcode == Opcode::kConstant) {
        repeat(i, &constant, DType::kFloat64);
      } else if (opcode == Opcode::kInput) {
        const Block& block = blocks[++operand];
        if (block.col_stride == 0 && (rows == 1 || block.row_stride == 0)) {
          repeat(i, block.data, dtypes_[operand]);
        } else if (is_tile(operand)) {
          repeated_from_[i] = nullptr;
          values[i] = block.data, masks[i] = -1;
        } else {
          repeated_from_[i] = nullptr;
          block_copy(lane_, dtypes_[operand])({tile, cols, 1}, block, rows, cols);
          values[i] = tile, masks[i] = -1;
        }
      } else {
        const bool is_last = i + 1 == code.size();
        const int count = expr::operand_count(opcode);
        const TileOperand operands[] = {value(sources[0]), value(sources[count > 1]),
                                        value(sources[count - 1])};
        const int64_t mask = -is_last | operands[0].mask | operands[1].mask | operands[2].mask;
        std::byte* result = !mask                                ? repeated_[i].bytes
                            : is_last && is_tile(0) && !streams_ ? blocks[0].data
                                                                 : tile;
        loops[static_cast<int>(opcode)](result, operands, mask ? rows * cols : lanes_);
        values[i] = result, masks[i] = mask;
        if (!is_last || result != tile) continue;
        if (is_tile(0)) {
          stream_out(blocks[0].data, tile, rows * cols * item_size(lane_));
        } else {
          block_copy(dtypes_[0], lane_)(blocks[0], {tile, cols, 1}, rows, cols);
        }
      }
    }
  }

 private:
  // `repeat` for all constants at once, of which a series has dozens.
  template <class T>
  void spread_constants() {
    const auto code = expression_.code();
    for (size_t i = 0; i < code.size(); ++i) {
      if (code[i].opcode != Opcode::kConstant) continue;
      std::fill_n(reinterpret_cast<T*>(repeated_[i].bytes), kRepeatBytes / sizeof(T),
                  static_cast<T>(code[i].constant));
      values_[i] = repeated_[i].bytes, masks_[i] = 0;
      repeated_from_[i] = &code[i].constant;
    }
  }

  void repeat(size_t i, const void* value, DType dtype) {
    if (std::exchange(repeated_from_[i], value) == value) return;
    const Block source{static_cast<std::byte*>(const_cast<void*>(value)), 0, 0};
    block_copy(lane_, dtype)({repeated_[i].bytes, 0, 1}, source, 1, lanes_);
    values_[i] = repeated_[i].bytes, masks_[i] = 0;
  }

  const expr::Expression& expression_;
  bool streams_;
  DType lane_;
  int64_t lanes_;
  const DType* dtypes_;
  // Apart, since one wide load of two fresh stores would wait for the whole tile before them.
  SmallVector<const void*, 160> values_;
  SmallVector<int64_t, 160> masks_;
  SmallVector<const void*, 160> repeated_from_;
  Slot* repeated_;  // for each instruction, its value if that is the same over the tile
  std::byte* tiles_;
  std::vector<Slot> spilled_;
  Slot inline_[16 * kTilePitch / kRepeatBytes];
};

// About how many additions the expression costs for each element.
int64_t checked_cost(const expr::Expression& expression, DType lane, DType compute) {
  int64_t cost = 0;
  bool is_defined = true;
  for (const auto& [opcode, operands, constant] : expression.code()) {
    if (expr::operand_count(opcode) == 0) continue;
    is_defined &= tile_loop(lane, opcode) != nullptr;
    cost += opcode >= Opcode::kSqrt && opcode < Opcode::kAdd ? 6 : 1;
  }
  check<ErrorKind::kNotFound>(is_defined, "it is not defined for {}", compute);
  return cost;
}

// Small row-major operands of one shape skip the walk, which would cost more than their math.
bool run_flat(const expr::Expression& expression, DType lane, const DType* dtypes,
              std::span<const Tensor* const> operands) {
  const int64_t count = operands[0]->numel();
  if (count * item_size(lane) > kTileBytes) return false;
  SmallVector<Block, 6> blocks;
  for (const Tensor* operand : operands) {
    const bool whole = operand->numel() == count;
    if (!is_flat(*operand, whole ? count : 1)) return false;
    blocks.push_back({nullptr, 0, whole});
  }
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i].data = operands[i]->bytes();
  Evaluator(expression, lane, dtypes).run(blocks.data(), 1, count);
  return true;
}

// The most common call of all: one instruction, on small operands that are tiles as they stand.
bool run_directly(const expr::Expression& expression, const Call& call, DType compute) {
  const auto code = expression.code();
  const Tensor& output = call.outputs[0];
  const int64_t count = output.numel();
  const TileLoop loop = tile_loop(compute, code.back().opcode);
  if (!loop || count > kGrain / 4 || output.dtype() != compute || !output.is_contiguous())
    return false;
  TileOperand operands[3];
  for (int k = 0; k < expr::operand_count(code.back().opcode); ++k) {
    const expr::Instruction& source = code[code.back().operands[k]];
    if (source.opcode != Opcode::kInput) return false;
    const Tensor& input = call.inputs[source.operands[0]];
    if (input.dtype() != compute || !is_flat(input, count)) return false;
    operands[k] = {input.bytes(), -1};
  }
  loop(output.bytes(), operands, count);
  return true;
}

void evaluate(const Call& call) {
  const auto& [op, compute, result] = call.attributes.as<ops::ElementwiseAttributes>();
  const expr::Expression& expression = op->expression();
  if (run_directly(expression, call, compute)) return;
  const DType lane = lane_dtype(compute, call.inputs);
  const int64_t cost = checked_cost(expression, lane, compute);

  const Tensor& output = call.outputs[0];
  SmallVector<const Tensor*, 6> operands = {&output};
  for (const auto& [opcode, position, constant] : expression.code()) {
    if (opcode == Opcode::kInput) operands.push_back(&call.inputs[position[0]]);
  }
  SmallVector<DType, 8> dtypes;
  for (const Tensor* operand : operands) dtypes.push_back(operand->dtype());
  if (run_flat(expression, lane, dtypes.data(), operands)) return;

  Tensors tensors;
  for (const Tensor* operand : operands) tensors.push_back(*operand);
  const auto leads = [&](const Tensor& x) {
    return x.shape() == output.shape() && x.is_channels_last();
  };
  const bool is_new = output.storage().is_untouched();
  if (is_new && std::ranges::any_of(tensors, leads)) output.allocate_channels_last();
  if (op == &ops::identity) return copy(tensors[1], output);

  const bool streams = is_new && std::cmp_greater_equal(output.storage().bytes(), kStreamingBytes);
  const StridedLoop loop(tensors, kTileBytes / item_size(lane));
  balanced_for(loop.block_count(), loop.block_rows() * loop.block_cols() * cost,
               [&](int64_t begin, int64_t end) {
                 Evaluator evaluator(expression, lane, dtypes.data(), streams);
                 loop.visit(begin, end, [&](const Block* blocks, int64_t rows, int64_t cols) {
                   evaluator.run(blocks, rows, cols);
                 });
                 if (streams) hwy::FlushStream();
               });
}

const KernelFile file([] { ops::kElementwise.implement(DeviceKind::kCpu, kAllDTypes, evaluate); });

}  // namespace
}  // namespace paddle::cpu
