#include "core/evaluate/synthetic_rows.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <regex>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "tests/core/table/test_tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::evaluate {
namespace {

using Point = std::vector<double>;

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

absl::Status Check(const io::Source& source, ThreadPool& pool = table::TestPool()) {
  ASSIGN_OR_RETURN(const table::Rows rows, table::Rows::Read(source));
  ASSIGN_OR_RETURN(const int label, table::ChooseLabel(rows.schema(), "", source.label_column()));
  ASSIGN_OR_RETURN(const auto roles, table::DeclaredRoles(rows.schema(), label, {}));
  return RefuseSyntheticRows(rows, roles, pool);
}

auto IsRefused() { return IsError(absl::StatusCode::kInvalidArgument, "holds synthetic rows"); }

class SyntheticRows : public testing::Test {
 protected:
  struct Row {
    Point point;
    int label;
  };

  double Uniform() { return std::uniform_real_distribution<>()(random_); }
  double Normal() { return std::normal_distribution<>()(random_); }

  // Every tenth row is of class 1.
  void Fill(int count, const std::function<Point(int)>& point) {
    rows_.clear();
    for (int i = 0; i < count; ++i) rows_.push_back({point(i), i % 10 == 0});
  }

  // Column j has the deviation `growth` to the power j.
  void FillWithNoise(int count, int columns, double growth = 1) {
    Fill(count, [&](int) {
      Point point(columns);
      for (int j = 0; j < columns; ++j) point[j] = Normal() * std::pow(growth, j);
      return point;
    });
  }

  // Adds rows by SMOTE with 5 unscaled neighbours, and shuffles all.
  void Oversample(int count, int label = 1) {
    std::vector<Point> real;
    for (const Row& row : rows_) {
      if (row.label == label) real.push_back(row.point);
    }
    for (int i = 0; i < count; ++i) {
      Point point = real[random_() % real.size()];
      std::vector<std::pair<double, size_t>> nearest(real.size());
      for (size_t other = 0; other < real.size(); ++other) {
        nearest[other].second = other;
        for (size_t j = 0; j < point.size(); ++j) {
          nearest[other].first += std::pow(real[other][j] - point[j], 2);
        }
      }
      std::ranges::partial_sort(nearest, nearest.begin() + 6);
      const Point& neighbor = real[nearest[1 + random_() % 5].second];
      const double step = Uniform();
      for (size_t j = 0; j < point.size(); ++j) point[j] += step * (neighbor[j] - point[j]);
      rows_.push_back({point, label});
    }
    std::ranges::shuffle(rows_, random_);
  }

  absl::Status CheckCsv(int decimals = 15, ThreadPool& pool = table::TestPool()) const {
    std::string text;
    for (size_t j = 0; j < rows_[0].point.size(); ++j) absl::StrAppend(&text, "x", j, ",");
    text += "label\n";
    for (const Row& row : rows_) {
      for (const double value : row.point) {
        if (!std::isnan(value)) absl::StrAppendFormat(&text, "%.*f", decimals, value);
        text += ",";
      }
      absl::StrAppend(&text, row.label, "\n");
    }
    return Check(*table::SourceOf("table.csv", text), pool);
  }

  absl::Status CheckLibsvm() const {
    std::string text;
    for (const Row& row : rows_) {
      absl::StrAppend(&text, row.label);
      for (size_t j = 0; j < row.point.size(); ++j) {
        if (row.point[j] != 0) absl::StrAppend(&text, " ", j + 1, ":", row.point[j]);
      }
      text += "\n";
    }
    return Check(*table::SourceOf("table.libsvm", text));
  }

  std::mt19937_64 random_{1};
  std::vector<Row> rows_;
};

TEST_F(SyntheticRows, AreFoundInFewColumnsAndInManyButNoiseIsNot) {
  for (const int columns : {2, 3, 6, 40}) {
    FillWithNoise(400, columns);
    EXPECT_OK(CheckCsv()) << columns;
    Oversample(320);
    EXPECT_THAT(CheckCsv(), IsRefused()) << columns;
  }
}

TEST_F(SyntheticRows, TheErrorNamesThreeRowsOnALineAndSaysWhatToDo) {
  FillWithNoise(400, 4);
  Oversample(320);
  const absl::Status status = CheckCsv();
  const std::string message(status.message());
  EXPECT_THAT(message, testing::HasSubstr("among the 360 of class '1'"));
  EXPECT_THAT(message, testing::HasSubstr("as it was before oversampling"));
  EXPECT_THAT(message, testing::HasSubstr("`allow_synthetic`"));
  std::smatch found;
  ASSERT_TRUE(std::regex_search(message, found,
                                std::regex(R"(row (\d+) does between rows (\d+) and (\d+))")));
  const auto point = [&](int group) { return rows_[std::stoi(found[group]) - 1].point; };
  const double step = (point(1)[0] - point(2)[0]) / (point(3)[0] - point(2)[0]);
  EXPECT_THAT(step, testing::AllOf(testing::Gt(0), testing::Lt(1)));
  for (int j = 1; j < 4; ++j) {
    EXPECT_NEAR(point(1)[j], std::lerp(point(2)[j], point(3)[j], step), 1e-9);
  }

  ThreadPool one_thread(1);
  EXPECT_EQ(CheckCsv(15, one_thread), status);
}

TEST_F(SyntheticRows, AreFoundAfterRounding) {
  for (const auto& [columns, decimals] : {std::pair(2, 4), {3, 3}, {6, 2}, {30, 1}}) {
    FillWithNoise(1000, columns);
    EXPECT_OK(CheckCsv(decimals)) << columns;
    Oversample(800);
    EXPECT_THAT(CheckCsv(decimals), IsRefused()) << columns;
  }
  Fill(1000,
       [&](int) { return Point{100 * Normal(), 50 * Normal(), 300 * Normal(), 80 * Normal()}; });
  EXPECT_OK(CheckCsv(0));
  Oversample(800);
  EXPECT_THAT(CheckCsv(0), IsRefused());
}

TEST_F(SyntheticRows, AreFoundAmongCoarseNumbers) {
  FillWithNoise(1200, 6);
  EXPECT_OK(CheckCsv(1));
  Oversample(960);
  EXPECT_THAT(CheckCsv(1), IsRefused());

  Fill(1200, [&](int) {
    Point ratings(12);
    for (double& rating : ratings) rating = 1 + random_() % 5;
    return ratings;
  });
  EXPECT_OK(CheckCsv(0));
  Oversample(960);
  EXPECT_THAT(CheckCsv(0), IsRefused());
  ThreadPool one_thread(1);
  EXPECT_EQ(CheckCsv(0, one_thread), CheckCsv(0));
}

// Only one of two equal classes has the shape, so the other class cannot explain its fits.
TEST_F(SyntheticRows, CoarseRealRowsOfOneCrowdedClassPass) {
  constexpr int kColumns = 8;
  constexpr int kRows = 600;
  FillWithNoise(kRows, kColumns);
  const std::vector<Row> fixed = rows_;
  const auto at = [&](int row, int j) { return fixed[row].point[j]; };
  double u = 0;
  double v = 0;
  const std::vector<std::pair<std::string, std::function<double(int, int)>>> shapes = {
      {"tight clusters", [&](int i, int j) { return at(i % 5, j) + 0.1 * Normal(); }},
      {"repeated customers", [&](int i, int j) { return at(i / 5, j) + 0.1 * Normal(); }},
      {"copies", [&](int i, int j) { return at(i / 10, j); }},
      {"a line", [&](int, int) { return u + 0.03 * Normal(); }},
      {"a plane", [&](int, int j) { return 0.3 * (u * at(0, j) + v * at(1, j)); }},
      {"three evenly spaced rows each",
       [&](int i, int j) {
         return at(i / 3, j) + 0.1 * (i % 3) * std::round(at(kRows / 2 + i / 3, j));
       }},
  };
  for (const auto& [name, cell] : shapes) {
    FillWithNoise(2 * kRows, kColumns);
    for (int i = 0; i < 2 * kRows; ++i) {
      rows_[i].label = i < kRows;
      u = Normal();
      v = Normal();
      for (int j = 0; i < kRows && j < kColumns; ++j) rows_[i].point[j] = cell(i, j);
    }
    EXPECT_OK(CheckCsv(1)) << name;
  }
}

TEST_F(SyntheticRows, AreFoundWhenFewAndWhenTheColumnsDifferInScale) {
  FillWithNoise(2000, 5, 30);
  Oversample(20);
  EXPECT_THAT(CheckCsv(), IsRefused());
}

TEST_F(SyntheticRows, AreFoundInARandomQuarterOfTheRows) {
  FillWithNoise(1000, 5);
  Oversample(800);
  rows_.resize(450);
  EXPECT_THAT(CheckCsv(), IsRefused());
}

TEST_F(SyntheticRows, AreFoundWhenEveryClassHasSome) {
  FillWithNoise(400, 3);
  Oversample(400, 0);
  Oversample(200, 1);
  EXPECT_THAT(CheckCsv(), IsRefused());
}

TEST_F(SyntheticRows, AreFoundBesideMissingCellsAndCodesThatWereNotInterpolated) {
  FillWithNoise(600, 4);
  Oversample(480);
  for (Row& row : rows_) {
    if (Uniform() < 0.3) row.point[random_() % 4] = kMissing;
    row.point.push_back(random_() % 12);
  }
  EXPECT_THAT(CheckCsv(), IsRefused());
}

TEST_F(SyntheticRows, AreFoundAmongSparseRows) {
  for (const bool binary : {false, true}) {
    Fill(400, [&](int) {
      Point point(300);
      for (int i = 0; i < 12; ++i) point[random_() % 300] = binary ? 1 : Uniform();
      return point;
    });
    EXPECT_OK(CheckLibsvm()) << binary;
    Oversample(100);
    EXPECT_THAT(CheckLibsvm(), IsRefused()) << binary;
  }
}

TEST_F(SyntheticRows, AreFoundByTheirLineageUnlessTheyAreCopies) {
  const std::string real = "x,label,ballast_step\n1,a,\n2,b,\n3,b,\n1,a,0\n";
  EXPECT_OK(Check(*table::SourceOf("table.csv", real)));
  EXPECT_THAT(Check(*table::SourceOf("table.csv", real + "2,b,0.25\n")),
              IsError(absl::StatusCode::kInvalidArgument,
                      "marks 1 as made between two others, such as row 5"));
}

TEST_F(SyntheticRows, ATableWithoutALabelPasses) {
  const auto source = table::SourceOf("table.csv", "x,y,ballast_step\n1,2,0.5\n");
  ASSERT_OK_AND_ASSIGN(const table::Rows rows, table::Rows::Read(*source));
  EXPECT_OK(RefuseSyntheticRows(rows, std::vector(3, table::Role::kNumeric), table::TestPool()));
}

TEST_F(SyntheticRows, RealRowsOnLinesAndCurvesPass) {
  const auto level = [&](int levels) { return static_cast<double>(random_() % levels); };
  const std::vector<std::pair<std::string, std::function<Point(int)>>> shapes = {
      {"one column", [&](int) { return Point{Normal()}; }},
      {"integers", [&](int) { return Point{level(30), level(30), level(5)}; }},
      {"a scaled grid", [&](int) { return Point{level(40) / 7, level(40) * 0.37}; }},
      {"repeated rows", [&](int i) { return Point{std::sin(i % 13), std::cos(i % 13), 1.0}; }},
      {"linear functions",
       [&](int) {
         const double x = Normal();
         return Point{x, 1.8 * x + 32, -x, x / 7, level(3)};
       }},
      {"prices",
       [&](int) {
         const double amount = 5 + 50 * Uniform();
         const double cost = amount * (1.3 + level(20));
         return Point{amount, cost, 0.2 * cost, amount / 3.78};
       }},
      {"parallel histories",
       [&](int) {
         const double years = 5 * Uniform();
         return Point{years, 20 + 1.7 * level(30) + years};
       }},
      {"a series", [&](int i) { return Point{1.0 * i, std::sin(i / 50.0), std::cos(i / 50.0)}; }},
      {"a curve",
       [&](int) {
         const double x = Normal();
         return Point{x, x * x, x * x * x, std::exp(x)};
       }},
  };
  for (const auto& [name, shape] : shapes) {
    for (const int count : {3, 40, 1500}) {
      Fill(count, shape);
      for (const int decimals : {2, 4, 15}) EXPECT_OK(CheckCsv(decimals)) << name << count;
      // The same, with a class for each end of the first column.
      std::ranges::sort(rows_, {}, &Row::point);
      for (int i = 0; i < count; ++i) rows_[i].label = i > 0.85 * count;
      for (const int decimals : {2, 4, 15}) EXPECT_OK(CheckCsv(decimals)) << name << count;
    }
  }
}

class PublicTable : public testing::TestWithParam<std::string> {};

TEST_P(PublicTable, HoldsNoSyntheticRows) {
  SKIP_WITHOUT_DATA(GetParam());
  EXPECT_OK(Check(*table::SourceAt(PublicData(GetParam()))));
}

INSTANTIATE_TEST_SUITE_P(SyntheticRows, PublicTable,
                         testing::Values("arff/credit-g.arff", "arff/hypothyroid.arff",
                                         "keel/abalone19.dat", "keel/yeast4.dat",
                                         "libsvm/cod-rna.t.xz", "libsvm/heart_scale",
                                         "libsvm/letter.scale.xz", "libsvm/svmguide1",
                                         "libsvm/w8a.xz", "parquet/census-income.parquet",
                                         "tables/Telco-Customer-Churn.csv", "tables/adult.data.xz",
                                         "tables/bank-additional.csv", "tables/mammography.csv",
                                         "tables/shuttle.trn.xz"));

}  // namespace
}  // namespace ballast::evaluate
