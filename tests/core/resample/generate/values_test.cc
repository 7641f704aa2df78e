// New rows hold only values that their columns can have.

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "core/io/columns/vectors.h"
#include "core/resample/generate/domain.h"
#include "tests/core/resample/harness.h"

namespace ballast::resample {
namespace {

using absl::StrCat;
using testing::AllOf;
using testing::AnyOf;
using testing::AnyOfArray;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::Gt;
using testing::IsEmpty;
using testing::Key;
using testing::Le;

constexpr int kRows = 400;

// Every way to make rows that are not copies.
std::vector<Options> EveryMethod() {
  std::vector<Options> jobs = {{.categories = Categories::kVote},
                               {.k = 4, .categories = Categories::kVote},
                               {.method = "kmeans", .fields = {{"cluster_balance", 0.1}}}};
  for (const std::string& method : MethodNames()) {
    jobs.push_back({.method = method, .fields = {{"shrinkage", method == "random" ? 3.0 : 0.0}}});
  }
  return jobs;
}

// Two overlapping classes. After the column x, each row has the cells that `draw` gives.
Input Table(const std::string& names, const std::function<std::string(std::mt19937&)>& draw) {
  const Cloud cloud = Cloud::Blobs({kRows * 3 / 4, kRows / 4}, 1.5, 1);
  std::mt19937 random(1);
  std::string text = StrCat("x,", names, ",label\n");
  for (int row = 0; row < kRows; ++row) {
    absl::StrAppend(&text, cloud.points[row][0], ",", draw(random), ",", cloud.labels[row], "\n");
  }
  return Csv(text);
}

// The distinct combinations of the columns between x and the label.
std::set<std::vector<std::string>> Combinations(const Batch& rows) {
  std::vector<std::vector<std::string>> cells(rows->num_rows());
  for (int column = 1; column + 1 < rows->num_columns(); ++column) {
    const std::vector<std::string> texts = Texts(rows, rows->column_name(column));
    for (size_t row = 0; row < texts.size(); ++row) cells[row].push_back(texts[row]);
  }
  return {cells.begin(), cells.end()};
}

TEST(OneHot, NewRowsHaveOnlyCombinationsOfRealOnes) {
  struct Encoding {
    int categories;
    int dropped;
    std::string off;
    std::string on;
    std::string missing;
  };
  const std::vector<Encoding> encodings = {
      {2, 0, "0.0", "1.0"},    {3, 0, "0.0", "1.0"},     {12, 1, "0.0", "1.0"},
      {3, 0, "0", "1"},        {3, 0, "0", "1", "-1"},   {4, 0, "-0.58", "1.73"},
      {3, 0, "False", "True"}, {12, 0, "False", "True"}, {4, 1, "False", "True"}};
  for (const Encoding& encoding : encodings) {
    std::vector<std::string> names;
    for (int c = encoding.dropped; c < encoding.categories; ++c) names.push_back(StrCat("c", c));
    const Input input = Table(absl::StrJoin(names, ","), [&](std::mt19937& random) {
      const int category = random() % encoding.categories;
      const bool all_missing = random() % 10 == 0;
      std::vector<std::string> cells;
      for (int c = encoding.dropped; c < encoding.categories; ++c) {
        const bool missing = all_missing || (c == 1 && random() % 10 == 0);
        cells.push_back(missing ? encoding.missing : c == category ? encoding.on : encoding.off);
      }
      return absl::StrJoin(cells, ",");
    });
    for (const Options& options : EveryMethod()) {
      SCOPED_TRACE(StrCat(encoding.categories, " ", encoding.on, " ", options.method));
      ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(input, options));
      EXPECT_THAT(Combinations(outcome.new_rows),
                  AllOf(testing::Not(IsEmpty()),
                        testing::IsSubsetOf(Combinations(outcome.rows->Slice(0, kRows)))));
    }
  }
}

TEST(OneHot, InSparseRowsToo) {
  const Cloud cloud = Cloud::Blobs({120, 40}, 1, 1);
  std::string text;
  for (size_t row = 0; row < cloud.labels.size(); ++row) {
    absl::StrAppend(&text, cloud.labels[row], " 1:", cloud.points[row][0], " ", 2 + row % 30,
                    ":1\n");
  }
  for (const Options& options : EveryMethod()) {
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(Libsvm(text), options));
    ASSERT_OK_AND_ASSIGN(const auto vectors,
                         io::VectorColumn::Create(outcome.new_rows->GetColumnByName("features")));
    ASSERT_EQ(vectors.rows(), 80);
    for (int i = 0; i < 80; ++i) ASSERT_THAT(vectors[i].values, ElementsAre(testing::_, 1));
  }
}

TEST(OneHot, IndependentBooleansAreStillVotedApart) {
  // Most neighbours of the first row have p and most have q, but only one has both.
  const Input input =
      Csv("x,p,q,y\n0,false,false,a\n1,true,false,a\n2,true,false,a\n"
          "3,false,true,a\n4,false,true,a\n5,true,true,a\n");
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(input, {.counts = {{"a", 12}}, .categories = Categories::kVote}));
  EXPECT_EQ(Texts(outcome.new_rows, "p")[0], "true");
  EXPECT_EQ(Texts(outcome.new_rows, "q")[0], "true");
}

TEST(Values, EachKindOfNumberKeepsToItsOwn) {
  const Input input = Table("count,term,stars,amount,share,days,level", [](std::mt19937& random) {
    const auto fraction = [&] { return (random() % 99'999 + 1) / 1e5; };
    const std::string count = random() % 8 == 0 ? "" : StrCat(random() % 40, ".0");
    const int term = 12 + 24 * (random() % 3);
    const double stars = 0.5 * (2 + random() % 9);
    const double amount = 1e3 * std::pow(fraction(), 3);
    const double share = fraction();
    const int days = random() % 2 == 0 ? 999 : random() % 30;
    const double level = random() % 5 == 0 ? -200 : 600 + 1400 * fraction();
    return absl::StrFormat("%s,%d,%.1f,%.13f,%.5f,%d,%.3f", count, term, stars, amount, share, days,
                           level);
  });
  for (const Options& options : EveryMethod()) {
    SCOPED_TRACE(options.method);
    ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(input, options));
    const auto made = [&](const std::string& column) { return Numbers(outcome.new_rows, column); };
    for (const double count : made("count")) {
      ASSERT_TRUE(std::isnan(count) || (count == std::round(count) && !std::signbit(count)));
    }
    EXPECT_THAT(Histogram(made("term")), ElementsAre(Key(12), Key(36), Key(60)));
    EXPECT_THAT(made("stars"), Each(AnyOfArray({1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0})));
    EXPECT_THAT(made("amount"), Each(Gt(0)));
    EXPECT_THAT(made("share"), Each(AllOf(Gt(0), Le(1))));
    EXPECT_THAT(made("days"), AllOf(Contains(999), Each(AnyOf(999, AllOf(Ge(0), Le(29))))));
    EXPECT_THAT(made("level"), AllOf(Contains(-200), Each(AnyOf(-200, Ge(600)))));
    EXPECT_GT(Histogram(made("share")).size(), 50);
    EXPECT_THAT(outcome.summary().columns[6].codes, ElementsAre(999));
    EXPECT_THAT(outcome.summary().columns[7].codes, ElementsAre(-200));
    EXPECT_THAT(outcome.summary().columns[4].codes, IsEmpty());
  }
}

TEST(Values, AnyInterpolatesEveryFloat) {
  const Input input =
      Table("flag", [](std::mt19937& random) { return StrCat(random() % 2, ".0"); });
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(input, {.k = 99, .values = Values::kAny}));
  EXPECT_GT(Histogram(Numbers(outcome.new_rows, "flag")).size(), 50);
}

TEST(Values, CodesAreNoPartOfTheNoise) {
  std::string text = "days,y\n";
  for (int row = 0; row < 200; ++row) absl::StrAppend(&text, row < 100 ? row : 9999, ",a\n");
  ASSERT_OK_AND_ASSIGN(
      const Outcome outcome,
      Oversample(Csv(text),
                 {.method = "random", .counts = {{"a", 400}}, .fields = {{"shrinkage", 0.2}}}));
  // The deviation is 29, and Silverman's factor 0.37.
  const std::vector<double> days = Numbers(outcome.new_rows, "days");
  double squares = 0;
  for (int row = 0; row < 100; ++row) squares += std::pow(days[row] - row, 2);
  EXPECT_NEAR(std::sqrt(squares / 100), 0.2 * 29 * 0.37, 0.5);
}

TEST(Values, OfEveryTypeOfNumber) {
  const std::string cells = "[1, 1, 1, 2, 2, 2, 4, 4, 4, 99, 99, null]";
  const std::string digits = R"(["0.10", "0.10", "0.10", "0.20", "0.20", "0.20", "0.40", "0.40",
                                 "0.40", "99.00", "99.00", null])";
  const Batch rows = MakeBatch({{"byte", arrow::uint8(), cells},
                                {"half", arrow::float16(), cells},
                                {"single", arrow::float32(), cells},
                                {"decimal", arrow::decimal128(38, 2), digits},
                                {"y", arrow::int8(), "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]"}});
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Arrow(rows), {.counts = {{"0", 999}}, .k = 11}));
  for (const std::string column : {"byte", "half", "single"}) {
    EXPECT_THAT(Numbers(outcome.new_rows, column), Each(AnyOf(1, 2, 4, 99, testing::IsNan())));
  }
  EXPECT_THAT(Texts(outcome.new_rows, "decimal"),
              Each(AnyOf("0.10", "0.20", "0.40", "99.00", "null")));
}

TEST(Domain, FindsCodesAndOnlyThose) {
  // The numbers from `first` to `last`, and then `more`.
  const auto codes = [](int first, int last, std::vector<double> more) {
    for (int value = first; value <= last; ++value) more.push_back(value);
    return Domain::Of(more, 0, /*bounded=*/false).codes();
  };
  EXPECT_THAT(codes(18, 70, {99}), ElementsAre(99));
  EXPECT_THAT(codes(0, 900, {-1}), ElementsAre(-1));
  EXPECT_THAT(codes(0, 90, {-9, -8, -7}), ElementsAre(-9, -8, -7));
  EXPECT_THAT(codes(0, 12, {96, 98, 98}), ElementsAre(96, 98));
  EXPECT_THAT(codes(-900, 0, {365'243}), ElementsAre(365'243));
  EXPECT_THAT(codes(44, 199, {0, 0}), ElementsAre(0));
  EXPECT_THAT(codes(-30, 40, {-999.9, 9999}), ElementsAre(-999.9, 9999));
  EXPECT_THAT(codes(0, 500, {8888, 9999}), ElementsAre(8888, 9999));
  EXPECT_THAT(codes(0, 50, {70, 70}), IsEmpty());
  EXPECT_THAT(codes(0, 50, {200, 200, 300}), IsEmpty());
  EXPECT_THAT(codes(0, 99, {99, 99}), IsEmpty());
  EXPECT_THAT(codes(-3, 3, {-3, 3}), IsEmpty());
  EXPECT_THAT(codes(0, 50, {200}), IsEmpty());
  EXPECT_THAT(codes(0, 50, {-0.3, 9000.5, 9000.5}), IsEmpty());
}

}  // namespace
}  // namespace ballast::resample
