// How much work is done after a job is told to stop. The tests count work, and not time.

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <vector>

#include "core/svm/smo/rounds.h"
#include "tests/core/svm/svm_test.h"

namespace ballast::svm {
namespace {

using kernels::DualProblems;

Progress Cancelled() {
  return Progress([](double /*fraction*/) { return absl::CancelledError("enough"); });
}

// Problems that each classify all the rows.
DualProblems Problems(const Labelled& data, int count) {
  DualProblems problems;
  const int32_t size = data.rows.size();
  for (int p = 0; p < count; ++p) {
    problems.list.push_back({{.gamma = 0.01 * (1 + p)}, int64_t{p} * size, size});
    for (int32_t row = 0; row < size; ++row) {
      problems.variables.push_back(data.classes[row] == 0 ? kernels::DualVariable{0, 1, -1, row}
                                                          : kernels::DualVariable{-1, 0, 1, row});
    }
  }
  return problems;
}

class SvmStopTest : public SvmTest {
 protected:
  void Load(int64_t count, int64_t columns) {
    data_ = RandomExamples(count, {.columns = columns}, 2, 1);
    const kernels::MatrixView view = data_.rows.Dense();
    const kernels::SvmRows rows({&view, 1}, KernelKind::kRbf, context().pool());
    ASSERT_OK_AND_ASSIGN(resident_, context().svm().Load(rows, kernels::Precision::kFloat32));
  }
  void TearDown() override { resident_.reset(); }

  Labelled data_ = RandomExamples(2, {}, 2, 1);
  std::unique_ptr<kernels::ResidentRows> resident_;
};

// Counts the kernel values that a device is asked for.
class CountingRows final : public kernels::ResidentRows {
 public:
  explicit CountingRows(kernels::ResidentRows& rows) : rows_(rows) {}

  absl::StatusOr<std::unique_ptr<kernels::DualBatch>> Start(const DualProblems& problems) override {
    ASSIGN_OR_RETURN(auto batch, rows_.Start(problems));
    return std::make_unique<Batch>(std::move(batch), problems.largest(), values);
  }
  absl::Status LoadQueries(const kernels::SvmRows& queries) override {
    return rows_.LoadQueries(queries);
  }
  absl::Status Evaluate(const kernels::Expansion& expansion, std::span<double> sums,
                        const Progress& /*stop*/) override {
    for (const auto& group : expansion.groups) {
      values += int64_t{group.terms.size} * group.targets.size;
    }
    return rows_.Evaluate(expansion, sums, {});
  }

  int64_t values = 0;

 private:
  struct Batch final : kernels::DualBatch {
    Batch(std::unique_ptr<kernels::DualBatch> batch, int64_t size, int64_t& values)
        : batch(std::move(batch)), size(size), values(values) {}
    absl::Status Round(std::span<const int32_t> problems, double tolerance,
                       std::span<kernels::DualState> found, const Progress& /*stop*/) override {
      values += problems.size() * size * size;
      return batch->Round(problems, tolerance, found, {});
    }
    absl::Status Read(std::span<double> coefficients, std::span<double> gradients) override {
      return batch->Read(coefficients, gradients);
    }

    std::unique_ptr<kernels::DualBatch> batch;
    int64_t size;
    int64_t& values;
  };

  kernels::ResidentRows& rows_;
};

TEST_P(SvmStopTest, ABatchIsDividedBetweenChancesToStopAndEndsWithTheSameBits) {
  constexpr int64_t kRows = 600;
  constexpr int kProblems = 5;
  constexpr int64_t kLimit = 2 * kRows * kRows;
  Load(kRows, 4);
  const SolverOptions options;
  int64_t most = 0;  // Between two reports.
  const auto solve = [&](double limit) {
    CountingRows rows(*resident_);
    most = 0;
    const Progress progress([&](double /*fraction*/) {
      most = std::max(most, std::exchange(rows.values, 0));
      return absl::OkStatus();
    });
    RoundRunner runner(context(), rows, options, SolverClock::now(), limit);
    DualProblems problems = Problems(data_, kProblems);
    std::vector<Convergence> convergences(kProblems, runner.NewConvergence(kRows));
    EXPECT_OK(runner.Run(problems, convergences, progress));
    EXPECT_OK(runner.FindGradients(problems, progress));
    return problems;
  };
  const DualProblems whole = solve(INFINITY);
  EXPECT_EQ(most, kProblems * kRows * kRows);
  const DualProblems divided = solve(kLimit);
  EXPECT_LE(most, kLimit);
  EXPECT_EQ(divided.coefficients, whole.coefficients);
  EXPECT_EQ(divided.gradients, whole.gradients);
}

INSTANTIATE_FOR_EACH_BACKEND(SvmStopTest);

using SvmHostStopTest = SvmStopTest;

TEST_P(SvmHostStopTest, ARoundStopsPartWay) {
  Load(20'000, 50);
  const DualProblems problems = Problems(data_, 4);
  ASSERT_OK_AND_ASSIGN(const auto batch, resident_->Start(problems));
  std::vector<kernels::DualState> found(4);
  EXPECT_THAT(batch->Round(std::vector{0, 1, 2, 3}, 1e-3, found, Cancelled()),
              IsError(absl::StatusCode::kCancelled, "enough"));
  std::vector<double> coefficients(problems.variables.size());
  std::vector<double> gradients(coefficients.size());
  ASSERT_OK(batch->Read(coefficients, gradients));
  const auto untouched = std::ranges::count_if(gradients, [](double g) { return g * g == 1; });
  EXPECT_GT(untouched, 0.8 * gradients.size());
}

TEST_P(SvmHostStopTest, ASumStopsPartWay) {
  constexpr int32_t kRows = 20'000;
  Load(kRows, 50);
  std::vector<int32_t> all(kRows);
  std::iota(all.begin(), all.end(), 0);
  const std::vector<double> ones(kRows, 1);
  // Every kernel value is 1, so the sums count those that were computed.
  const kernels::Expansion::Group group = {{.gamma = 0}, {0, kRows}, {0, kRows}};
  std::vector<double> sums(kRows);
  EXPECT_THAT(
      resident_->Evaluate({.groups = {&group, 1}, .terms = all, .targets = all, .weights = ones},
                          sums, Cancelled()),
      IsError(absl::StatusCode::kCancelled, "enough"));
  EXPECT_LT(std::reduce(sums.begin(), sums.end()), 0.1 * kRows * kRows);
}

INSTANTIATE_TEST_SUITE_P(On, SvmHostStopTest, testing::Values(TestDevice{kernels::Backend::kCpu}),
                         DeviceTest::Name);

}  // namespace
}  // namespace ballast::svm
