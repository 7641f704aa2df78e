// The small parts that need no table.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

#include "core/resample/clean/keep_bitmap.h"
#include "core/resample/generate/arithmetic.h"
#include "core/resample/generate/philox.h"
#include "core/resample/generate/random.h"
#include "core/resample/generate/sampling_table.h"

namespace ballast::resample {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;

// The known answers that come with Random123, its authors' library.
TEST(Philox, GivesThePublishedVectors) {
  EXPECT_THAT(Philox({0, 0, 0, 0}, 0), ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(Philox({~0U, ~0U, ~0U, ~0U}, ~0ULL),
              ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(Philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0'a4093822),
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Random, EveryPartOfAnAddressMatters) {
  const Random random(1, "a");
  const double first = random.At(Purpose::kRow, 5).Fraction();
  EXPECT_EQ(Random(1, "a").At(Purpose::kRow, 5).Fraction(), first);
  for (const Draw& other :
       {Random(2, "a").At(Purpose::kRow, 5), Random(1 + (1ULL << 32), "a").At(Purpose::kRow, 5),
        Random(1, "b").At(Purpose::kRow, 5), random.At(Purpose::kNoise, 5),
        random.At(Purpose::kRow, 5 + (1LL << 32)), random.At(Purpose::kRow, 5, 1)}) {
    EXPECT_NE(other.Fraction(), first);
  }
}

TEST(Random, SamplesEachItemEquallyOften) {
  constexpr int kTrials = 4000;
  std::vector<double> shares(5);
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto sample = Random(trial, "").Sample({0, 1, 2, 3, 4}, 2, Purpose::kRemainder, 0);
    ASSERT_EQ(sample.size(), 2);
    ASSERT_LT(sample[0], sample[1]);
    for (const int64_t item : sample) shares[item] += 1.0 / kTrials;
  }
  EXPECT_THAT(shares, Each(DoubleNear(0.4, 0.03)));
}

TEST(Apportion, IsExactAndWithinOneOfEachShare) {
  const std::vector<double> weights = {0, 0.1, 3, 0, 1e-9, 7, 0.1, 0};
  const double whole = std::reduce(weights.begin(), weights.end());
  for (const int64_t total : {1LL, 2LL, 17LL, 1000LL, 1LL << 40}) {
    const std::vector<int64_t> parts = Apportion(total, weights);
    EXPECT_EQ(std::reduce(parts.begin(), parts.end()), total);
    for (size_t i = 0; i < parts.size(); ++i) {
      EXPECT_LT(std::abs(parts[i] - total * weights[i] / whole), 1);
    }
  }
}

TEST(Arithmetic, IntegersSaturateAndKeepEveryBit) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  EXPECT_EQ(Arithmetic<int64_t>().Step(kMost, kMost - 4, 0.25), kMost - 1);
  EXPECT_EQ(Arithmetic<int64_t>().Step(kMost, 0, -0.4), kMost);
  EXPECT_EQ(Arithmetic<int64_t>().Step(-kMost - 1, kMost, 0.5), 0);
  EXPECT_EQ(Arithmetic<uint64_t>().Step(~0ULL, ~0ULL - 10, 0.3), ~0ULL - 3);
  EXPECT_EQ(Arithmetic<uint8_t>().Step(1, 200, -0.4), 0);
  EXPECT_EQ(Arithmetic<int8_t>().Add(100, 1e300), 127);
}

TEST(Arithmetic, FloatsStayFinite) {
  constexpr double kMost = std::numeric_limits<double>::max();
  EXPECT_EQ(Arithmetic<double>().Step(-kMost, kMost, 0.5), 0);
  EXPECT_EQ(Arithmetic<double>().Step(kMost, 0, -0.4), kMost);
  EXPECT_EQ(Arithmetic<float>().Step(3e38F, -3e38F, -0.4), std::numeric_limits<float>::max());
}

TEST(KeepBitmap, AgreeWithAList) {
  for (const int64_t size : {1, 63, 64, 65, 256, 300}) {
    std::vector<int64_t> kept;
    std::vector<int64_t> removed;
    for (int64_t row = 0; row < size; ++row) {
      (row % 3 == 0 || (row > 60 && row < 200) ? removed : kept).push_back(row);
    }
    const KeepBitmap bitmap(size, removed);
    ASSERT_EQ(bitmap.count(), kept.size());
    EXPECT_EQ(bitmap.FindRange(0, kept.size()), kept);
    EXPECT_EQ(bitmap.Find(kept.size()), size);
    for (int64_t rank = 0; rank < std::ssize(kept); ++rank) {
      EXPECT_EQ(bitmap.Find(rank), kept[rank]);
      EXPECT_EQ(bitmap.CountBefore(kept[rank]), rank);
    }
  }
}

}  // namespace
}  // namespace ballast::resample
