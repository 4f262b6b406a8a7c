#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <numbers>
#include <random>

#include "paddle/autograd/engine.h"
#include "paddle/autograd/history.h"
#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/ops/convolution.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/fourier.h"
#include "paddle/ops/fused.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/optimizers.h"
#include "paddle/ops/random.h"
#include "paddle/ops/recurrent.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/resampling.h"
#include "paddle/ops/softmax.h"
#include "paddle/ops/views.h"

namespace paddle {
namespace {

Tensor random(const Shape& shape) {
  Tensor x = ops::normal(shape, 0, 0.5, DType::kFloat32, Place());
  autograd::set_requires_grad(x, true);
  return x;
}

void expect_close(const Tensor& got, const Tensor& expected) {
  const auto largest = [](const Tensor& x) {
    return ops::max(ops::abs(x), {}, false).item().to<double>();
  };
  ASSERT_EQ(got.shape(), expected.shape());
  EXPECT_LE(largest(got - expected), 2e-5 * largest(expected));
}

// A fused kernel must give what its plain definition gives, and so must its gradient.
void expect_matches_definition(const Primitive& primitive, const Tensors& inputs,
                               Attributes attributes = {}) {
  SCOPED_TRACE(primitive.name);
  const Tensors fused = apply(primitive, inputs, attributes);
  const Tensors plain = primitive.definition(inputs, attributes);
  for (size_t i = 0; i < plain.size(); ++i) expect_close(fused[i], plain[i]);
  if (!primitive.gradient) return;
  const Tensor seed = random(plain[0].shape());
  const Tensors fused_grads = autograd::grad({fused[0]}, {seed}, inputs, {}, false, false);
  const Tensors plain_grads = autograd::grad({plain[0]}, {seed}, inputs, {}, false, false);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (plain_grads[i]) expect_close(fused_grads[i], plain_grads[i]);
  }
}

// Runs a test on each instruction set that this processor has.
class Kernels : public testing::TestWithParam<int64_t> {
  void SetUp() override { use(GetParam()); }
  void TearDown() override { use(0); }

  static void use(int64_t target) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    cpu::install();
    ops::set_random_state(0, 0);
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

TEST_P(Kernels, MatchTheirDefinitions) {
  for (bool log : {false, true})
    expect_matches_definition(ops::kSoftmax, {random({300, 77})}, ops::Softmax{log});
  expect_matches_definition(ops::kCrossEntropy,
                            {random({300, 21}), ops::randint({300}, 0, 21, DType::kInt64, Place())},
                            ops::CrossEntropy{3});
  const ops::Normalization norm{1e-5};
  expect_matches_definition(ops::kLayerNorm, {random({9, 50, 77}), random({77}), random({77})},
                            norm);
  expect_matches_definition(ops::kBatchNorm, {random({9, 6, 31, 33}), random({6}), random({6})},
                            norm);
  expect_matches_definition(
      ops::kLstm, {random({5, 15, 76}), random({15, 19}), random({15, 19}), random({76, 19})});
  for (const auto& [rows, units] : {std::pair(1, 128), std::pair(1, 149), std::pair(2, 131)}) {
    expect_matches_definition(ops::kLstm, {random({5, rows, 4 * units}), random({rows, units}),
                                           random({rows, units}), random({4 * units, units})});
  }
}

TEST_P(Kernels, ThoseOfPassesMatchTheirDefinitions) {
  const GradMode no_grad(false);
  const Tensor x = random({9, 21, 13, 11});
  const Tensor weight = random({21});
  const Tensor bias = random({21});
  const Tensors plain = apply(ops::kBatchNorm, {x, weight, bias}, ops::Normalization{1e-5});
  for (const ops::Elementwise* activation : {&ops::relu, &ops::hardswish}) {
    const ops::FusedNormalization fused{{1e-5}, activation};
    for (const Tensor& addend : {Tensor(), random(x.shape())})
      expect_matches_definition(ops::kFusedBatchNorm, {x, weight, bias, addend}, fused);
    expect_matches_definition(ops::kFusedBatchNormGrad,
                              {random(x.shape()), x, weight, plain[1], plain[2], bias}, fused);
  }
  expect_matches_definition(ops::kMaxPoolValues, {x}, ops::Pooling{{3, 2}, {2, 1}, {1, 0}, {1, 1}});
}

struct ConvCase {
  Shape image, weight;
  ops::Convolution conv;
};

void expect_right(const ConvCase& test, const ops::Elementwise& activation) {
  SCOPED_TRACE(format("{} by {}, strides {}", test.image, test.weight, test.conv.strides));
  const Shape channels = {test.weight[0]};
  Tensors inputs = {random(test.image), random(test.weight), random(channels)};
  expect_matches_definition(ops::kConv, inputs, test.conv);
  const GradMode no_grad(false);
  inputs.push_back(random(apply1(ops::kConv, inputs, test.conv).shape()));
  inputs.append(Tensors{random(channels), random(channels)});
  for (bool steady : {false, true})
    expect_matches_definition(ops::kFusedConv, inputs,
                              ops::FusedConvolution{test.conv, &activation, steady});
}

TEST_P(Kernels, EachConvolutionMethodMatchesTheDefinition) {
  const std::vector<ConvCase> cases = {
      {{5, 35, 18, 15}, {41, 35, 3, 3}, {{1, 1}, {1, 0}, {1, 2}, {1, 1}}},     // Winograd
      {{3, 32, 19, 22}, {48, 32, 3, 3}, {{1, 1}, {2, 2}, {2, 2}, {2, 2}}},     // the same, dilated
      {{5, 35, 18, 15}, {41, 35, 3, 3}, {{2, 2}, {1, 0}, {1, 2}, {1, 1}}},     // patches
      {{2, 600, 5, 7}, {88, 600, 1, 1}, {{1, 1}, {0, 0}, {0, 0}, {1, 1}}},     // deep pixels
      {{2, 9, 12, 10}, {20, 9, 2, 2}, {{2, 2}, {0, 0}, {0, 0}, {1, 1}}},       // windows that tile
      {{2, 37, 60, 45}, {37, 1, 5, 5}, {{2, 1}, {2, 2}, {2, 1}, {1, 1}, 37}},  // depthwise
      {{1, 11, 23, 9}, {11, 1, 1, 1}, {{2, 2}, {0, 0}, {0, 0}, {1, 1}, 11}},   // tiny filters
      {{2, 40, 9, 11}, {40, 4, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}, 10}},   // narrow groups
      {{1, 4, 5, 6, 7}, {9, 4, 2, 3, 2}, {{1, 2, 1}, {1, 0, 0}, {0, 1, 1}, {1, 1, 2}}},  // oneDNN
  };
  for (const ConvCase& test : cases) expect_right(test, ops::hardswish);
}

TEST_P(Kernels, ConvolutionsOfAnySizeMatchTheDefinition) {
  std::mt19937 engine(0);
  const auto between = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  };
  const std::array activations = {&ops::identity, &ops::relu, &ops::relu6, &ops::silu};
  for (int i = 0; i < 240; ++i) {
    const int64_t groups = i % 3 == 0 ? 1 : between(2, 19);
    const int64_t inputs = groups == 1 ? between(1, 40) : between(1, 4);
    const int64_t outputs = i % 3 == 1 ? inputs : between(1, groups == 1 ? 60 : 5);
    ConvCase test{{between(1, 3), groups * inputs}, {groups * outputs, inputs}, {.groups = groups}};
    for (int axis = i % 5 == 0; axis < 2; ++axis) {
      const int64_t taps = between(1, 4);
      const int64_t dilation = between(1, 2);
      test.weight.push_back(taps);
      test.image.push_back(taps * dilation + between(0, 14));
      test.conv.strides.push_back(between(1, 3));
      test.conv.pad_before.push_back(between(0, 2));
      test.conv.pad_after.push_back(between(0, 2));
      test.conv.dilations.push_back(dilation);
    }
    expect_right(test, *activations[i % activations.size()]);
  }
}

TEST_P(Kernels, ResamplingMatchesItsDefinitions) {
  for (const Tensor& x :
       {random({2, 19, 9, 7}), ops::transpose(random({2, 9, 7, 19}), {0, 3, 1, 2})}) {
    for (const char* mode : {"nearest", "linear", "cubic"})
      expect_matches_definition(ops::kResize, {x}, ops::Resizing{{5, 23}, mode, "asymmetric"});
    expect_matches_definition(ops::kSample, {x, random({2, 33}) * 9, random({2, 33}) * 9},
                              ops::Sampling{false});
  }
}

TEST_P(Kernels, FourierTransformsMatchTheirSums) {
  const GradMode no_grad(false);
  for (const auto& [rows, length] : {std::array{1, 1}, {2, 37}, {19, 30}, {19, 37}}) {
    const Tensor x = random({rows, length});
    const Tensor steps = ops::iota(length, DType::kFloat64, Place());
    const Tensor turns = ops::unsqueeze(steps, {1}) * steps / length;
    const Tensor waves = ops::exp(turns * Complex128(0, -2 * std::numbers::pi));
    const Tensor expected = ops::sum(ops::unsqueeze(x, {2}) * waves, {1}, false);
    const Tensor half = ops::fft(x, length, false, true, 0);
    expect_close(ops::fft(ops::cast(x, DType::kComplex64), length, false, false, 0), expected);
    expect_close(half, ops::narrow(expected, 1, {0, length / 2 + 1}));
    expect_close(ops::fft(half, length, true, true, 1), x);
  }
}

TEST_P(Kernels, OptimizersMatchTheirDefinitions) {
  const GradMode no_grad(false);
  const Shape shape = {301, 111};
  const ops::Update update{{0.01}, {0.2}, 0.9, true, 0.75, 0.875, 1e-3};
  const Tensor rates = ops::full({1}, 0.1, DType::kFloat64, Place());
  const Tensor scale = ops::full({}, 0.5, DType::kFloat64, Place());
  const Tensor power = ops::full({1}, 0.5, DType::kFloat32, Place());
  expect_matches_definition(ops::kMomentum,
                            {random(shape), random(shape), random(shape), rates, scale}, update);
  expect_matches_definition(ops::kAdam,
                            {random(shape), random(shape), ops::abs(random(shape)), power, power,
                             random(shape), random(shape), rates, scale},
                            update);
}

TEST_P(Kernels, MatmulTakesEveryLayoutAndEdge) {
  for (const auto& [m, k, n] : {std::array{1, 7, 3}, {5, 300, 70}, {67, 530, 301}}) {
    for (int flips = 0; flips < 4; ++flips) {
      const Tensor a = flips & 1 ? ops::matrix_transpose(random({k, m})) : random({m, k});
      const Tensor b = flips & 2 ? ops::matrix_transpose(random({n, k})) : random({k, n});
      const Tensor expected = ops::sum(ops::unsqueeze(a, {2}) * b, {1}, false);
      expect_close(ops::matmul(a, b), expected);
      expect_close(ops::matmul(ops::cast(a, DType::kFloat64), b), expected);
    }
  }
}

TEST_P(Kernels, Float32MathMatchesFloat64) {
  const Tensor x = ops::normal({1001}, 0, 3, DType::kFloat32, Place());
  for (const ops::Elementwise* op : ops::elementwise_catalog()) {
    if (op->arity() != 1 || op == &ops::bitwise_not) continue;
    SCOPED_TRACE(op->name());
    const Tensor expected = ops::cast((*op)(ops::cast(x, DType::kFloat64)), DType::kFloat64);
    const Tensor got = ops::cast((*op)(x), DType::kFloat64);
    expect_close(ops::where(ops::isnan(got), 1, got),
                 ops::where(ops::isnan(expected), 1, expected));
  }
}

TEST_P(Kernels, RandomStreamIsPhilox) {
  // Random123's known answer for a zero counter and key.
  const std::array<uint32_t, 4> words = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
  const Tensor drawn = ops::uniform({64}, 0, 1, DType::kFloat32, Place());
  for (int w = 0; w < 4; ++w) EXPECT_EQ(drawn.data<float>()[16 * w], (words[w] >> 8) * 0x1p-24);
}

TEST(Parallel, CoversEachItemOnceAndCarriesExceptionsOut) {
  std::vector<int> visits(1001);
  cpu::parallel_for(1001, cpu::kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_EQ(std::ranges::count(visits, 1), 1001);
  EXPECT_THROW(
      cpu::parallel_for(2, cpu::kGrain, [](int64_t, int64_t end) { check(end < 2, "last"); }),
      Error);
}

TEST(Parallel, RunsEachPieceOnceWhoeverTakesIt) {
  for (const int64_t owners : {1, 2, 3, 20}) {
    for (const int64_t pieces : {1, 2, 8}) {
      std::vector<int> visits(owners * pieces);
      cpu::share_pieces(owners, pieces,
                        [&](int64_t owner, int64_t piece) { ++visits[owner * pieces + piece]; });
      EXPECT_EQ(std::ranges::count(visits, 1), owners * pieces);
    }
  }
}

TEST(Scratch, KeepsLiveBlocksApartInAnyOrderOfRelease) {
  std::mt19937 engine(0);
  std::array<std::optional<cpu::Scratch<char>>, 8> blocks;
  std::array<int64_t, 8> sizes{};
  for (int turn = 0; turn < 200; ++turn) {
    const auto i = static_cast<char>(engine() % blocks.size());
    if (blocks[i]) {
      EXPECT_EQ(std::count(blocks[i]->data(), blocks[i]->data() + sizes[i], i), sizes[i]);
    }
    sizes[i] = engine() % 700'000;  // together more than a thread's own stack holds
    std::fill_n(blocks[i].emplace(sizes[i]).data(), sizes[i], i);
  }
}

TEST(Allocator, AModelOfManySizesSettlesOnItsBlocks) {
  cpu::CachingAllocator& allocator = cpu::allocator();
  const size_t before = allocator.stats().allocated;
  // Together they are far more than the cache may hold, whatever ran before.
  const size_t largest = std::max<size_t>(allocator.stats().peak, 100 << 20);
  const auto run = [&] {
    std::vector<size_t> held;
    for (size_t bytes = largest; bytes > largest / 16; bytes -= bytes / 8) {
      allocator.deallocate(allocator.allocate(bytes), bytes);
      held.push_back(allocator.stats().cached);
    }
    return held;
  };
  for (int i = 0; i < 3; ++i) run();
  const std::vector<size_t> held = run();
  EXPECT_EQ(std::ranges::min(held), std::ranges::max(held));
  EXPECT_EQ(allocator.stats().allocated, before);
}

TEST(Allocator, ReusesBlocksAndLevelsOffUnderChangingSizes) {
  cpu::CachingAllocator& allocator = cpu::allocator();
  void* first = allocator.allocate(1000);
  allocator.deallocate(first, 1000);
  EXPECT_EQ(allocator.allocate(1001), first);
  allocator.deallocate(first, 1001);
  for (int64_t bytes = 1 << 20; bytes < 200 << 20; bytes += bytes / 8) cpu::Scratch<char>{bytes};
  EXPECT_LE(allocator.stats().cached, 2 * allocator.stats().peak);
  EXPECT_THROW(allocator.allocate(size_t{1} << 61), Error);
}

}  // namespace
}  // namespace paddle
