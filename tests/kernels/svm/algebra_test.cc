// Holds every back end's algebra to plain loops in float64.

#include "kernels/svm/algebra/algebra.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/svm/ops.h"
#include "tests/kernels/devices.h"
#include "tests/kernels/svm/reference.h"
#include "tests/support/status.h"

namespace ballast::kernels {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

// Pairs of floats reach this too.
constexpr double kError = 1e-9;

// Most of these need more digits than a float has.
std::vector<double> RandomNumbers(int64_t count, uint64_t seed) {
  const TestRows rows = RandomRows(1, {.columns = count}, seed);
  std::vector<double> numbers(rows[0].begin(), rows[0].end());
  for (double& number : numbers) number /= 3;
  return numbers;
}

class SvmAlgebraTest : public DeviceTest {
 protected:
  void TearDown() override { arrays_.clear(); }
  Algebra& algebra() { return context().svm().algebra(); }

  MatrixBlock Store(const std::vector<double>& numbers, int64_t pitch) {
    NumberArray& array = *arrays_.emplace_back(algebra().Allocate(numbers.size()).value());
    EXPECT_OK(algebra().Write(numbers, array));
    return {&array, 0, std::ssize(numbers) / pitch, pitch, pitch};
  }

  std::vector<double> Fetch(const MatrixBlock& whole) {
    std::vector<double> numbers(whole.rows * whole.pitch);
    EXPECT_OK(algebra().Read(*whole.array, numbers));
    return numbers;
  }

  std::vector<std::unique_ptr<NumberArray>> arrays_;
};

TEST_P(SvmAlgebraTest, MultipliesBlocksAndTouchesNothingElse) {
  constexpr int64_t kPitch = 600;
  const std::vector<double> numbers = RandomNumbers(300 * kPitch, 1);
  const MatrixBlock operands = Store(numbers, kPitch);
  struct Case {
    int64_t height, width, depth;
    bool adds, lower_only;
  };
  for (const auto [height, width, depth, adds, lower_only] :
       {Case{1, 1, 1}, Case{1, 203, 530, true}, Case{131, 70, 9}, Case{5, 3, 531, true},
        Case{270, 270, 20, true, true}}) {
    SCOPED_TRACE(height * width * depth);
    std::vector<double> expected = RandomNumbers((height + 2) * (width + 3), 2);
    const MatrixBlock result = Store(expected, width + 3);
    ASSERT_OK(
        algebra().Multiply({operands.Part(2, 1, height, depth), operands.Part(7, 5, width, depth),
                            result.Part(1, 2, height, width), -0.3, adds, lower_only},
                           {}));
    const std::vector<double> found = Fetch(result);
    for (int64_t i = 0; i < height; ++i) {
      for (int64_t j = 0; j < width; ++j) {
        const double* left = &numbers[(2 + i) * kPitch + 1];
        const double dot =
            std::inner_product(left, left + depth, &numbers[(7 + j) * kPitch + 5], 0.0);
        const int64_t at = (1 + i) * result.pitch + 2 + j;
        expected[at] = lower_only && j > i ? found[at] : (adds ? expected[at] : 0) - 0.3 * dot;
      }
    }
    EXPECT_THAT(found, Pointwise(DoubleNear(kError), expected));
  }
}

TEST_P(SvmAlgebraTest, CopiesABlock) {
  const MatrixBlock from = Store({1, 2, 3, 4, 5, 6, 7, 8, 9}, 3);
  const MatrixBlock to = Store(std::vector<double>(8, -1), 4);
  ASSERT_OK(algebra().Copy(from.Part(1, 1, 2, 2), to.Part(0, 1, 2, 2)));
  EXPECT_THAT(Fetch(to), testing::ElementsAre(-1, 5, 6, -1, -1, 8, 9, -1));
}

TEST_P(SvmAlgebraTest, MultipliesListedRowsBothWaysWithinTheFootprint) {
  constexpr int64_t kSkipped = 3;
  for (const RowRecipe& recipe : {RowRecipe{.columns = 1}, RowRecipe{.columns = 77, .density = 0.6},
                                  RowRecipe{.columns = 300, .density = 0.001}}) {
    const TestRows rows = RandomRows(2500, recipe, 3);
    std::vector<int32_t> list;  // It has two runs, which share some rows.
    for (const int step : {1, 3}) {
      for (int32_t row = step; row < rows.size() - kSkipped; row += step) list.push_back(row);
    }
    const std::vector<double> weights = RandomNumbers(rows.columns(), 4);
    const std::vector<double> coefficients = RandomNumbers(list.size(), 5);
    std::vector<double> products(list.size());
    std::vector<double> sum(rows.columns());
    for (size_t i = 0; i < list.size(); ++i) {
      for (int64_t c = 0; c < rows.columns(); ++c) {
        products[i] += rows[kSkipped + list[i]][c] * weights[c];
        sum[c] += rows[kSkipped + list[i]][c] * coefficients[i];
      }
    }
    for (const MatrixView& whole : {rows.Dense(), rows.DenseFloats(), rows.Sparse()}) {
      const MatrixView view = whole.Slice(kSkipped, whole.rows);
      Reopen(algebra().Footprint(view, list.size()));
      ASSERT_OK_AND_ASSIGN(const auto matrix, algebra().Load(view));
      std::vector<double> found(list.size(), NAN);
      ASSERT_OK(matrix->Multiply(list, weights, found));
      EXPECT_THAT(found, Pointwise(DoubleNear(kError), products));
      for (int again = 0; again < 2; ++again) {
        found.assign(rows.columns(), NAN);
        ASSERT_OK(matrix->MultiplyTransposed(list, coefficients, found));
        EXPECT_THAT(found, Pointwise(DoubleNear(kError), sum));
      }
    }
  }
}

TEST_P(SvmAlgebraTest, ComputesScaledKernelValues) {
  constexpr int64_t kHeight = 37;
  constexpr int64_t kWidth = 21;
  const TestRows rows = RandomRows(60, {.columns = 9, .density = 0.5}, 6);
  const std::vector<double> scales = RandomNumbers(kWidth, 7);
  for (const KernelKind kind : {KernelKind::kRbf, KernelKind::kPolynomial}) {
    const KernelFunction kernel = {kind, 0.2, 1, 3};
    std::vector<double> expected(kHeight * (kWidth + 1));
    for (int64_t i = 0; i < kHeight; ++i) {
      for (int64_t j = 0; j < kWidth; ++j) {
        expected[i * (kWidth + 1) + 1 + j] = scales[j] * PlainKernel(kernel, rows[i], rows[30 + j]);
      }
    }
    for (const MatrixView& view : {rows.Dense(), rows.DenseFloats(), rows.Sparse()}) {
      const MatrixBlock result = Store(std::vector<double>(expected.size()), kWidth + 1);
      ASSERT_OK_AND_ASSIGN(const auto matrix, algebra().Load(view));
      ASSERT_OK(matrix->KernelValues(kernel, 30, scales, result.Part(0, 1, kHeight, kWidth)));
      EXPECT_THAT(Fetch(result), Pointwise(DoubleNear(kError), expected));
    }
  }
}

INSTANTIATE_FOR_EACH_ARITHMETIC(SvmAlgebraTest);

}  // namespace
}  // namespace ballast::kernels
