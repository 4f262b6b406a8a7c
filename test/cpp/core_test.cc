#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <thread>

#include "paddle/core/tensor.h"
#include "paddle/core/unknown.h"

namespace paddle {
namespace {

TEST(SmallVector, KeepsItsElementsAcrossGrowthAndMoves) {
  SmallVector<std::string, 2> words = {"a", "b"};
  words.push_back(words[0]);
  words.insert(1, "c");
  words.erase(0);
  const SmallVector<std::string, 2> moved = std::move(words);
  EXPECT_EQ(moved, (SmallVector<std::string, 2>{"c", "b", "a"}));
}

TEST(Dim, EqualPolynomialsHaveEqualBits) {
  static_assert(sizeof(Dim) == 8);
  const Dim n = Dim::fresh();
  const Dim m = Dim::fresh();
  EXPECT_EQ((n + 1) * (m + 2), m * n + 2 * n + m + 2);
  EXPECT_EQ(n * m * 6 / (m * 3), n * 2);
  EXPECT_EQ((n * 4 + 7) / 2, n * 2 + 3);
  EXPECT_EQ(min(n + 1, n), n);
  EXPECT_EQ(n - n, 0);
  EXPECT_NE(n, m);
}

TEST(Dim, RejectsOnlyWhatIsCertainlyWrong) {
  const Dim n = Dim::fresh();
  EXPECT_TRUE(may_equal(n, 3));
  EXPECT_FALSE(may_equal(n, n + 1));
  EXPECT_THROW(n.value(), Error);
  EXPECT_THROW(Dim(INT64_MAX) * 2, Error);
  EXPECT_EQ(Dim(-7) / 2, -4);
}

TEST(Dim, FormulasAreFreedWithTheirLastOwner) {
  const size_t before = Unknown::count();
  Dim kept;
  // A thread's recent answers end with it.
  std::thread([&] {
    for (int i = 0; i < 1000; ++i) kept = (Dim::fresh() + 1) / 2;
  }).join();
  EXPECT_EQ(Unknown::count(), before + 2);
  EXPECT_EQ(kept.typical(), 420);
  kept = 0;
  EXPECT_EQ(Unknown::count(), before);
}

TEST(Dim, RecentAnswersHoldABoundedNumberOfFormulas) {
  for (int i = 0; i < 100'000; ++i) ASSERT_FALSE(((Dim::fresh() + 1) / 2).is_known());
  EXPECT_LT(Unknown::count(), 10'000);
}

TEST(Dim, ThreadsMakeAndDropTheSameFormulas) {
  const Dim n = Dim::fresh();
  const Dim m = Dim::fresh();
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int step = 0; step < 20'000; ++step) ASSERT_EQ(min(n, m), min(m, n));
    });
  }
}

TEST(Dim, RefusesEndlessNesting) {
  const auto halve_forever = [](Dim size) {
    while (true) size = (size + 1) / 2;
  };
  EXPECT_THROW(halve_forever(Dim::fresh()), Error);
}

TEST(Float16, RoundsEveryValueToNearestEven) {
  for (uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const auto low = static_cast<float>(std::bit_cast<Float16>(bits));
    const float high =
        bits == 0x7BFF ? 65536 : static_cast<float>(std::bit_cast<Float16, uint16_t>(bits + 1));
    const float middle = (low + high) / 2;
    ASSERT_EQ(Float16(low).bits, bits);
    ASSERT_EQ(Float16(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(Float16(middle).bits, bits + bits % 2);
    ASSERT_EQ(Float16(std::nextafter(middle, high)).bits, bits + 1);
  }
  EXPECT_EQ(static_cast<float>(Float16(-INFINITY)), -INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(NAN))));
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(NAN))));
}

TEST(Error, NamesTheCategoryTheOpAndTheValues) {
  Error error(ErrorKind::kOutOfRange, format("{} is not in {}", 5, Shape{2, 3}));
  error.blame("take");
  error.blame("outer");
  EXPECT_STREQ(error.what(), "(OutOfRange) take: 5 is not in [2, 3]");
}

// [1, 2, 3], whose element (c, p) is 10c + p.
Tensor channels_last_image() {
  Tensor image = Tensor::empty({1, 2, 3}, DType::kFloat32);
  std::ranges::copy(std::array{0, 10, 1, 11, 2, 12}, image.allocate_channels_last().data<float>());
  return image;
}

TEST(Storage, SlicesOfChannelsLastNeedNoConversion) {
  const Tensor image = channels_last_image();
  const Tensor second_channel = image.alias({{3}, {1}, 3}).physical();
  EXPECT_EQ(second_channel.strides(), Ints{2});
  EXPECT_EQ(*second_channel.data<float>(), 10);
  EXPECT_TRUE(image.is_channels_last());
}

TEST(Storage, ConvertsOnceForAllAliasesAndThreads) {
  const Tensor image = channels_last_image();
  const Tensor flat = image.alias({{6}, {1}});
  const float* seen = nullptr;
  std::thread other([&] { seen = image.data<float>(); });
  const float* values = flat.data<float>();
  other.join();
  EXPECT_EQ(values, seen);
  EXPECT_EQ(std::vector(values, values + 6), (std::vector<float>{0, 1, 2, 10, 11, 12}));
  EXPECT_EQ(image.storage().version(), 0);
}

}  // namespace
}  // namespace paddle
