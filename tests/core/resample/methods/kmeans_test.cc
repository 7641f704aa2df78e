#include "core/resample/methods/kmeans.h"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "gmock/gmock.h"

#include "core/resample/methods/kmeans_centres.h"
#include "core/resample/methods/kmeans_margins.h"
#include "core/table/features/statistics.h"
#include "tests/core/runtime/test_runtime.h"
#include "tests/support/status.h"

namespace ballast::resample {
namespace {

// Stored jobs are made again from these centres, so even their last bits matter.
TEST(ClusterCentres, HaveTheMeansOfTheirRowsToTheBit) {
  constexpr int64_t kRows = 7000;
  constexpr int64_t kColumns = 5;
  std::mt19937 random(1);
  Buffer<double> values(kRows * kColumns);
  std::vector<int32_t> clusters(kRows);
  std::vector<Members> members(2);
  for (int row = 0; row < kRows; ++row) {
    const double normal = std::normal_distribution<double>()(random);
    std::ranges::copy(std::array{normal, 0.1, 1e307 * normal, 1.7e9 + normal, 0.1 * (row % 3)},
                      &values[row * kColumns]);
    clusters[row] = random() % 3 == 0 ? 0 : 2;  // Cluster 1 has no rows.
    members[clusters[row] / 2].push_back(row);
  }
  ThreadPool pool(3);
  const PointSet points = {.values = table::Matrix(values, kRows, kColumns)};
  const PointSet centres = ClusterCentres(points, clusters, 3, pool);
  ASSERT_EQ(centres.size(), 2);
  const auto* means = static_cast<const double*>(centres.values.view().values);
  for (const Members& own : members) {
    const table::Matrix rows = table::Matrix::Take(points.values.view(), own, pool);
    for (const auto& column : Summarize(rows.view(), table::Medians::kWhereMissing, pool)) {
      EXPECT_EQ(*means++, column.mean) << "column " << column.column;
    }
  }
}

// Only a seed can part one row from thousands of equal ones.
TEST(KMeans, SeedsFindEachLoneRowWhereverItLies) {
  constexpr int64_t kRows = 13'000;
  const Members lone = {0, 4095, 4096, 8191, kRows - 1};
  Buffer<double> values(kRows, 0);
  for (const int64_t row : lone) values[row] = 1 + row;
  const PointSet points = {.values = table::Matrix(values, kRows, 1)};
  TestRuntime runtime;
  ASSERT_OK_AND_ASSIGN(const auto context, runtime.LeaseDevice({}));
  ASSERT_OK_AND_ASSIGN(const Buffer<int32_t> clusters,
                       KMeans(*context, points, 0, lone.size() + 1, Random(3, "a"), {}));
  for (const int64_t row : lone) EXPECT_EQ(std::ranges::count(clusters, clusters[row]), 1) << row;
}

TEST(ClusterMargins, GiveTheClustersThatEveryDistanceWould) {
  constexpr int64_t kRows = 3000;
  ThreadPool pool(3);
  for (const double scale : {1.0, 1e-161, 1e153}) {
    std::mt19937 random(2);
    Buffer<double> values(kRows * 3);
    for (double& value : values) value = scale * std::normal_distribution<double>()(random);
    PointSet points = {.values = table::Matrix(values, kRows, 3), .code_columns = 1};
    std::vector<int32_t> clusters(kRows);
    for (int row = 0; row < kRows; ++row) {
      points.codes.push_back(random() % 3);
      clusters[row] = row % 11;
    }
    ClusterMargins margins(points.View(), scale * scale);
    for (int round = 0; round < 25; ++round) {
      std::vector<int32_t> expected = clusters;
      const int64_t moved = ClusterMargins(points.View(), scale * scale)
                                .Assign(ClusterCentres(points, clusters, 11, pool), expected, pool);
      ASSERT_EQ(margins.Assign(ClusterCentres(points, clusters, 11, pool), clusters, pool), moved);
      ASSERT_EQ(clusters, expected) << "scale " << scale << ", round " << round;
    }
  }
}

}  // namespace
}  // namespace ballast::resample
