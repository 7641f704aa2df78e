#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "absl/strings/str_format.h"
#include "arrow/type.h"

#include "core/io/columns/vectors.h"
#include "core/table/features/feature_encoder.h"
#include "tests/core/table/test_tables.h"
#include "tests/support/status.h"

namespace ballast::table {
namespace {

using kernels::Precision;
using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::FieldsAre;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

absl::StatusOr<FittedEncoding> Fit(const std::vector<TestColumn>& columns,
                                   EncodingOptions options = {}, int64_t block_rows = 2,
                                   ThreadPool& pool = TestPool()) {
  std::vector<Role> roles;
  roles.reserve(columns.size());
  for (const TestColumn& column : columns) {
    roles.push_back(KindOf(*column.type) == Kind::kText ? Role::kCategorical : Role::kNumeric);
  }
  return FitEncoding(RowsOf(columns, block_rows), roles, options, pool);
}

Grid Numbers(const absl::StatusOr<FittedEncoding>& fitted) {
  return GridOf(fitted.value().features.numbers.view());
}

Precision PrecisionOf(const TestColumn& column) {
  return Fit({column}).value().features.numbers.view().precision;
}

TEST(Encoding, ReadsEveryNumericType) {
  for (const auto& type :
       {arrow::int8(), arrow::int16(), arrow::int32(), arrow::int64(), arrow::uint8(),
        arrow::uint16(), arrow::uint32(), arrow::uint64(), arrow::float16(), arrow::float32(),
        arrow::float64(), arrow::dictionary(arrow::int16(), arrow::int64())}) {
    EXPECT_EQ(Numbers(Fit({{"x", type, "[1, 7, 100, null]"}})), (Grid{{1}, {7}, {100}, {7}}))
        << type->ToString();
  }
  EXPECT_EQ(Numbers(Fit({{"a", arrow::decimal128(9, 2), R"(["0.10", "-3.30", "0.00"])"},
                         {"b", arrow::boolean(), "[true, false, true]"},
                         {"c", arrow::uint64(), "[0, 1, 18446744073709551615]"}})),
            (Grid{{0.1, 1, 0}, {-3.3, 0, 1}, {0, 1, 0x1p64}}));
}

TEST(Encoding, NarrowsOnlyWhenLossless) {
  EXPECT_EQ(PrecisionOf({"x", arrow::float64(), "[0.5, 16777216, null]"}), Precision::kFloat64);
  EXPECT_EQ(PrecisionOf({"x", arrow::float64(), "[0.5, 16777216, 2, null]"}), Precision::kFloat32);
  EXPECT_EQ(PrecisionOf({"x", arrow::float64(), "[1, 2, 1e300]"}), Precision::kFloat64);
  EXPECT_EQ(Numbers(Fit({{"x", arrow::int32(), "[1, 2, 3, 4, 1700000001]"}})),
            (Grid{{1}, {2}, {3}, {4}, {1'700'000'001}}));
}

TEST(Encoding, FillsAndReportsMissingCells) {
  for (const Medians medians : {Medians::kAll, Medians::kWhereMissing}) {
    const auto fitted = Fit({{"a", arrow::float64(), "[9, 1, 0.1, NaN, 2, null]"},
                             {"b", arrow::utf8(), R"(["u", "v", null, "u", "w", "u"])"},
                             {"c", arrow::int8(), "[null, null, null, null, null, null]"}},
                            {.medians = medians});
    EXPECT_EQ(Numbers(fitted), (Grid{{9, 0}, {1, 0}, {0.1, 0}, {1.5, 0}, {2, 0}, {1.5, 0}}));
    EXPECT_THAT(fitted->features.codes, ElementsAre(0, 1, kMissing, 0, 2, 0));
    EXPECT_THAT(fitted->features.missing,
                ElementsAre(FieldsAre(0, 2, 3), FieldsAre(2, 6, 0), FieldsAre(1, 1, 2)));
  }
}

TEST(Encoding, NamesTheRowAndColumnOfAnInfinity) {
  EXPECT_THAT(Fit({{"x", arrow::float32(), "[1, 2, 3, -Inf]"}}),
              IsError(kInvalid, "row 4, column 'x': the value is infinite"));
  EXPECT_THAT(Fit({{"v", arrow::list(arrow::float64()), "[[1], [2], [Inf]]"}}),
              IsError(kInvalid, "row 3, column 'v': the value is infinite"));
}

TEST(Encoding, Scales) {
  const std::vector<TestColumn> columns = {
      {"a", arrow::int32(), "[2, 4, 4, 4, 5, 5, 7, 9]"},
      {"b", arrow::float64(), JsonOf(8, [](int) { return "0.1"; })}};
  EXPECT_EQ(Numbers(Fit(columns, {.scaling = Scaling::kStandard})),
            (Grid{{-1.5, 0}, {-0.5, 0}, {-0.5, 0}, {-0.5, 0}, {0, 0}, {0, 0}, {1, 0}, {2, 0}}));
  const Grid unit = Numbers(Fit(columns, {.scaling = Scaling::kMinMax}));
  EXPECT_THAT(unit[0], ElementsAre(0, 0));
  EXPECT_THAT(unit[4], ElementsAre(3.0 / 7, 0));
  EXPECT_THAT(unit[7], ElementsAre(1, 0));
}

TEST(Encoding, StandardisesAtAnyMagnitude) {
  for (const char* json : {"[-1e308, 1e308]", "[1e-310, 3e-310]", "[1700000000, 1700000002]"}) {
    EXPECT_THAT(Numbers(Fit({{"x", arrow::float64(), json}}, {.scaling = Scaling::kStandard})),
                ElementsAre(ElementsAre(testing::DoubleNear(-1, 1e-12)),
                            ElementsAre(testing::DoubleNear(1, 1e-12))))
        << json;
  }
  const auto tiny = Fit({{"x", arrow::float64(), "[0, 1e-300]"}}, {.scaling = Scaling::kMinMax});
  EXPECT_THAT(
      Encode(tiny->encoding, RowsOf({{"x", arrow::float64(), "[0, 0, 1e300]"}}), TestPool()),
      IsError(absl::StatusCode::kOutOfRange, "row 3, column 'x'"));
}

TEST(Encoding, DoesNotDependOnBlocksOrThreads) {
  std::mt19937 random(1);
  const auto number = [&](int i) {
    return i % 97 == 5 ? "null"
                       : absl::StrFormat("%.17g", std::lognormal_distribution(0., 5.)(random));
  };
  const auto word = [&](int) { return absl::StrFormat("\"w%d\"", random() % 300); };
  const std::vector<TestColumn> columns = {{"a", arrow::float64(), JsonOf(3000, number)},
                                           {"b", arrow::utf8(), JsonOf(3000, word)},
                                           {"c", arrow::float32(), JsonOf(3000, number)}};
  ThreadPool one_thread(1);
  const auto whole = Fit(columns, {.scaling = Scaling::kStandard}, 3000, one_thread);
  for (const int64_t block_rows : {7, 257, 1025}) {
    const auto cut = Fit(columns, {.scaling = Scaling::kStandard}, block_rows);
    EXPECT_EQ(Numbers(cut), Numbers(whole));
    EXPECT_EQ(cut->features.codes, whole->features.codes);
    const auto again = Encode(cut->encoding, RowsOf(columns, block_rows), TestPool());
    EXPECT_EQ(GridOf(again.value().numbers.view()), Numbers(whole));
  }
}

TEST(Encoding, AppliesToOtherRowsOfOtherTypes) {
  const auto fitted =
      Fit({{"x", arrow::int32(), "[0, 1, 4]"}, {"k", arrow::utf8(), R"(["7.0", "a", "8"])"}},
          {.scaling = Scaling::kMinMax});
  const auto encode = [&](const std::string& x) {
    return Encode(fitted->encoding,
                  RowsOf({{"x", arrow::utf8(), x}, {"k", arrow::int8(), "[8, 7, 9, null]"}}),
                  TestPool());
  };
  ASSERT_OK_AND_ASSIGN(const Features features, encode(R"(["+8", null, " ", "-2"])"));
  EXPECT_EQ(GridOf(features.numbers.view()), (Grid{{2}, {0.25}, {0.25}, {-0.5}}));
  EXPECT_THAT(features.codes, ElementsAre(2, 0, kUnseen, kMissing));
  EXPECT_THAT(encode(R"(["1", "2", "3", "0,5"])"),
              IsError(kInvalid, "row 4, column 'x': '0,5' is not a number"));
}

TEST(Encoding, PutsDenseVectorsBesideNumbers) {
  const auto fitted =
      Fit({{"v", arrow::list(arrow::float32()), "[null, [1, 2], [3, null], [5, 6]]"},
           {"x", arrow::int8(), "[7, 8, 9, 10]"}});
  EXPECT_EQ(Numbers(fitted), (Grid{{3, 4, 7}, {1, 2, 8}, {3, 4, 9}, {5, 6, 10}}));
  EXPECT_FALSE(fitted->encoding.sparse);
  EXPECT_THAT(fitted->features.missing, ElementsAre(FieldsAre(0, 2, 0)));
  EXPECT_THAT(Fit({{"v", arrow::list(arrow::float32()), "[[1, 2], [3, 4], [5]]"}}),
              IsError(kInvalid, "row 3, column 'v': the vector has 1 elements where 2"));
}

TEST(Encoding, KeepsSparseRowsSparse) {
  const std::vector<TestColumn> columns = {
      {"x", arrow::int8(), "[0, 2, null, 4]"},
      {"v", io::VectorType(),
       R"([[1, null, null, [0, -4, 0]], [0, 3, [2], [8]], [0, 3, [], []], [0, 3, [1], [4]]])"}};
  const auto plain = Fit(columns);
  EXPECT_EQ(Numbers(plain), (Grid{{0, 0, -4, 0}, {2, 0, 0, 8}, {2, 0, 0, 0}, {4, 0, 4, 0}}));
  const auto scaled = Fit(columns, {.scaling = Scaling::kMinMax});
  EXPECT_EQ(Numbers(scaled),
            (Grid{{0, 0, -0.5, 0}, {0.5, 0, 0, 1}, {0.5, 0, 0, 0}, {1, 0, 0.5, 0}}));
  const kernels::MatrixView matrix = scaled->features.numbers.view();
  EXPECT_EQ(matrix.stored_values(), 6);
  const int64_t picked[] = {3, 1};
  EXPECT_EQ(GridOf(Matrix::Take(matrix, picked, TestPool()).view()),
            (Grid{{1, 0, 0.5, 0}, {0.5, 0, 0, 1}}));
}

TEST(Summarize, CountsTheZerosThatASparseMatrixLeavesOut) {
  std::mt19937 random(2);
  for (int rows = 1; rows < 40; ++rows) {
    std::vector<double> dense(rows);
    std::vector<double> values;
    std::vector<int64_t> starts = {0};
    for (double& value : dense) {
      value = values.empty() || random() % 3 > 0 ? static_cast<int>(random() % 9) - 4.5 : 0;
      if (value == 0.5) value = std::nan("");
      if (value != 0) values.push_back(value);
      starts.push_back(values.size());
    }
    const std::vector<int32_t> columns(values.size(), 1'999'999'999);
    const ColumnStatistics expected =
        Summarize(kernels::MatrixView::Dense(dense.data(), rows, 1), Medians::kAll, TestPool())[0];
    EXPECT_THAT(
        Summarize(kernels::MatrixView::Sparse(values.data(), columns.data(), starts, 2'000'000'000),
                  Medians::kAll, TestPool()),
        ElementsAre(FieldsAre(1'999'999'999, expected.missing, expected.median,
                              DoubleEq(expected.mean), DoubleEq(expected.deviation),
                              expected.minimum, expected.maximum)));
  }
}

TEST(Summarize, FindsTheMedianOfALongColumnInAnyOrder) {
  std::mt19937 random(3);
  const std::vector<std::function<double(int)>> columns = {
      [&](int /*row*/) { return random(); }, [&](int /*row*/) { return random() % 2; },
      [](int row) { return row % 2; }, [](int row) { return -row; },
      [](int row) { return row % 128 == 0 ? 1e9 : row; }};  // This last one misleads a sample.
  for (const int rows : {4096, 4097, 16'384}) {
    for (const auto& value_at : columns) {
      std::vector<double> values(rows);
      for (int row = 0; row < rows; ++row) values[row] = value_at(row);
      const auto matrix = kernels::MatrixView::Dense(values.data(), rows, 1);
      const double median = Summarize(matrix, Medians::kAll, TestPool())[0].median;
      std::ranges::sort(values);
      EXPECT_EQ(median, (values[(rows - 1) / 2] + values[rows / 2]) / 2) << rows;
    }
  }
}

TEST(Matrix, KeepsRowsInPlaceAsItWouldTakeThem) {
  constexpr int64_t kRows = 9;
  const int columns = 129 * TestPool().threads() + 1;
  Buffer<float> values(kRows * columns);
  std::iota(values.begin(), values.end(), 0);
  const Matrix whole(values, kRows, columns);
  const std::vector<int64_t> rows = {8, 1, 0, 5, 3, 2};
  const Matrix kept = Matrix(values, kRows, columns).Keep(rows, TestPool());
  const auto cells = [](const Matrix& matrix) {
    const auto* first = static_cast<const float*>(matrix.view().values);
    return std::vector(first, first + matrix.view().stored_values());
  };
  EXPECT_EQ(cells(kept), cells(Matrix::Take(whole.view(), rows, TestPool())));
}

}  // namespace
}  // namespace ballast::table
