// Several contexts of one device stand for several devices, and must find the neighbours of one.

#include <memory>
#include <vector>

#include "core/resample/neighbors/spread_search.h"
#include "tests/core/runtime/test_lender.h"
#include "tests/kernels/devices.h"
#include "tests/kernels/neighbors/point_sets.h"
#include "tests/support/status.h"

namespace ballast::kernels {
namespace {

const SearchOptions& Options() {
  static const SearchOptions options = {.k = 5, .code_penalty = 0.5};
  return options;
}

void ExpectSameTable(const NeighborTable& found, const NeighborTable& expected) {
  EXPECT_EQ(found.k, expected.k);
  EXPECT_TRUE(found.rows == expected.rows);
  EXPECT_TRUE(found.distances == expected.distances);
}

using SearchSpreadingTest = DeviceTest;

TEST_P(SearchSpreadingTest, ASelfJoinFindsTheSameNeighbors) {
  for (const PointSetShape& shape :
       {PointSetShape{.rows = 700, .columns = 9, .flavor = Flavor::kDuplicates},
        {.rows = 500, .columns = 4, .flavor = Flavor::kLattice, .code_columns = 2},
        {.rows = 300, .columns = 3000, .sparse = true},
        {.rows = 4, .columns = 9}}) {
    const PointSet points(shape);
    TestLender lender(*FindTestDevice(GetParam().backend), 2);
    ASSERT_OK_AND_ASSIGN(const auto expected, FindNeighbors(context(), points.All(), Options()));
    ASSERT_OK_AND_ASSIGN(const auto found, resample::SpreadFindNeighbors(*lender.Open(context()),
                                                                         points.All(), Options()));
    ExpectSameTable(found, expected);
    EXPECT_GT(lender.pieces, 0);
  }
}

TEST_P(SearchSpreadingTest, ASelfJoinIsNotDividedBetweenTwoDevices) {
  const PointSet points({.rows = 300, .columns = 9});
  TestLender lender(*FindTestDevice(GetParam().backend), 1);
  ASSERT_OK(resample::SpreadFindNeighbors(*lender.Open(context()), points.All(), Options()));
  EXPECT_EQ(lender.pieces, 0);
}

TEST_P(SearchSpreadingTest, BlocksAreMergedOnceEvenIfAnExtraDeviceHasNoMemory) {
  const PointSet points({.rows = 900, .columns = 9, .flavor = Flavor::kLattice});
  std::vector<int64_t> numbers(301);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = 2 * i;
  Points queries = points.Slice(0, numbers.size());
  queries.row_numbers = numbers;
  NeighborTable expected;
  NeighborTable found;
  for (const int64_t first : {0, 300, 600}) {
    const Points block = points.Slice(first, first + 300);
    TestLender lender(*FindTestDevice(GetParam().backend), 1);
    lender.starves = first == 300;
    ASSERT_OK(MergeNeighbors(context(), queries, block, Options(), expected));
    ASSERT_OK(
        resample::SpreadMergeNeighbors(*lender.Open(context()), queries, block, Options(), found));
    ExpectSameTable(found, expected);
    EXPECT_EQ(lender.faults, lender.starves ? 1 : 0);
    EXPECT_EQ(lender.pieces > 0, !lender.starves);
  }
}

INSTANTIATE_FOR_EACH_BACKEND(SearchSpreadingTest);

}  // namespace
}  // namespace ballast::kernels
