// What a caller states of its table: roles and row numbers.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "tests/core/resample/harness.h"

namespace ballast::resample {
namespace {

using table::Role;
using testing::ElementsAre;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

std::vector<Role> RolesOf(const Outcome& outcome) {
  std::vector<Role> roles;
  for (const auto& column : outcome.summary().columns) roles.push_back(column.role);
  return roles;
}

// The rows of these classes, with a number, a category and some missing cells. Row i of the cloud
// has `first + i` in the column "at".
Input Numbered(const Cloud& cloud, const std::vector<int>& classes, int64_t first = 0) {
  std::string text = "at,x,z,kind,label\n";
  for (int64_t row = 0; row < std::ssize(cloud.labels); ++row) {
    if (std::ranges::count(classes, cloud.labels[row]) == 0) continue;
    const std::string z = row % 7 == 0 ? "" : absl::StrCat(cloud.points[row][1]);
    absl::StrAppend(&text, first + row, ",", cloud.points[row][0], ",", z, ",k", row % 3, ",",
                    cloud.labels[row], "\n");
  }
  return Csv(text);
}

TEST(Stated, TheGrowingClassesAloneGiveTheWholeTablesRowsAndLineage) {
  const Cloud cloud = Cloud::Blobs({200, 30, 20}, 1);
  const std::vector<TargetSize> both = {{"1", 200}, {"2", 90}};
  for (const std::string method : {"smote", "random"}) {
    for (const std::vector<int>& growing : {std::vector{1, 2}, std::vector{1}}) {
      Options options = {.method = method,
                         .counts = {both.begin(), both.begin() + growing.size()},
                         .scale = table::Scaling::kStandard,
                         .identifiers = {"at"},
                         .lineage = true,
                         .synthetic_only = true};
      ASSERT_OK_AND_ASSIGN(const Outcome whole, Oversample(Numbered(cloud, {0, 1, 2}), options));
      ASSERT_OK_AND_ASSIGN(const Outcome by_place, Oversample(Numbered(cloud, growing), options));
      options.row_number = "at";
      ASSERT_OK_AND_ASSIGN(const Outcome by_number, Oversample(Numbered(cloud, growing), options));
      EXPECT_EQ(whole.rows->num_rows(), growing.size() == 2 ? 240 : 170);
      EXPECT_EQ(by_number.Write("new.csv"), whole.Write("new.csv"));
      EXPECT_NE(by_place.Write("new.csv"), whole.Write("new.csv"));
    }
  }
}

TEST(Stated, RowNumbersNameNeighborsOfOtherClassesToo) {
  constexpr int64_t kFirst = (int64_t{1} << 40) + 1;
  const Cloud cloud = Cloud::Blobs({100, 30}, 0.5);
  const Input input = Numbered(cloud, {0, 1}, kFirst);
  Options options = {.method = "borderline2", .identifiers = {"at"}, .lineage = true};
  const std::vector<Origin> by_place = Oversample(input, options).value().Lineage();
  options.row_number = "at";
  const std::vector<Origin> by_number = Oversample(input, options).value().Lineage();
  ASSERT_EQ(by_number.size(), 70);
  int other_class = 0;
  for (size_t i = 0; i < by_number.size(); ++i) {
    EXPECT_EQ(by_number[i].base, by_place[i].base + kFirst);
    EXPECT_EQ(by_number[i].neighbor, by_place[i].neighbor + kFirst);
    other_class += cloud.labels[by_place[i].neighbor] == 0;
  }
  EXPECT_GT(other_class, 0);
}

TEST(Stated, RolesOutweighNames) {
  const Input input = Csv("user_id,ticket,y\n10,7,a\n20,7,a\n");
  Options options = {.counts = {{"a", 40}}};
  EXPECT_THAT(RolesOf(Oversample(input, options).value()),
              ElementsAre(Role::kIdentifier, Role::kNumeric, Role::kLabel));
  options.identifiers = {"ticket"};
  options.numeric = {"user_id"};
  ASSERT_OK_AND_ASSIGN(const Outcome outcome, Oversample(input, options));
  EXPECT_THAT(RolesOf(outcome), ElementsAre(Role::kNumeric, Role::kIdentifier, Role::kLabel));
  EXPECT_NEAR(Mean(Numbers(outcome.new_rows, "user_id")), 15, 2);
  EXPECT_THAT(Texts(outcome.new_rows, "ticket"), testing::Each("null"));
}

TEST(Stated, WhatDoesNotFitTheColumnIsRefused) {
  const Input input = Csv("n,x,word,y\n1,0.5,u,a\n,1.5,v,a\n");
  const std::vector<std::pair<Options, std::string>> cases = {
      {{.numeric = {"word"}}, "column 'word': 'u' is not a number"},
      {{.identifiers = {"x"}, .numeric = {"x"}}, "two roles"},
      {{.carry = {"n"}, .row_number = "n"}, "two roles"},
      {{.row_number = "x"}, "must hold integers"},
      {{.row_number = "m"}, "no row number column 'm'"},
      {{.row_number = "n", .lineage = true}, "row 2, column 'n': the row number is missing"},
      {{.method = "random", .k = 3}, "`k` does not apply to the random method"}};
  for (auto [options, message] : cases) {
    options.counts = {{"a", 3}};
    EXPECT_THAT(Oversample(input, options), IsError(kInvalid, message));
  }
}

TEST(Stated, BadCellsAreRefusedBeforeTheSearch) {
  const Input input =
      Arrow(MakeBatch({{"v", arrow::list(arrow::int64()), "[[1], [9007199254740993]]"},
                       {"n", arrow::int64(), "[1, null]"},
                       {"x", arrow::float64(), "[1, 2]"},
                       {"y", arrow::utf8(), R"(["a", "a"])"}}));
  const auto plan = [&](Options options) {
    options.counts = {{"a", 3}};
    TestRuntime runtime;
    runtime.CancelIn(Phase::kSearch);
    return MakePlan(io::Source::Open(input, {}, runtime.pool()).value(), options, runtime);
  };
  EXPECT_THAT(plan({}), IsError(kInvalid, "a list holds an integer"));
  EXPECT_THAT(plan({.carry = {"v"}, .row_number = "n", .lineage = true}),
              IsError(kInvalid, "row number is missing"));
  EXPECT_EQ(plan({.carry = {"v"}}).status().code(), absl::StatusCode::kCancelled);
}

}  // namespace
}  // namespace ballast::resample
