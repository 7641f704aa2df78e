// What new rows hold in each kind of column.

#include "core/resample/generate/columns.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/util/key_value_metadata.h"

#include "core/io/columns/vectors.h"
#include "tests/core/resample/harness.h"

namespace ballast::resample {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Key;
using testing::Le;
using testing::Pair;

constexpr int kNewRows = 10'000;

// kNewRows new rows between two parents.
Outcome Between(std::vector<JsonColumn> columns, Options options = {}) {
  columns.push_back({"y", arrow::utf8(), R"(["a", "a"])"});
  options.counts = {{"a", kNewRows + 2}};
  options.lineage = true;
  return Oversample(Arrow(MakeBatch(columns)), options).value();
}

TEST(Numbers, IntegersOfEveryTypeAreRoundedWithoutBias) {
  for (const auto& type : arrow::IntTypes()) {
    SCOPED_TRACE(type->ToString());
    const Outcome outcome = Between({{"x", type, "[16, 20]"}});
    EXPECT_TRUE(outcome.rows->column(0)->type()->Equals(type));
    const std::vector<double> values = Numbers(outcome.new_rows, "x");
    EXPECT_THAT(Histogram(values), ElementsAre(Key(16), Key(17), Key(18), Key(19), Key(20)));
    EXPECT_NEAR(Mean(values), 18, 0.05);
  }
}

TEST(Numbers, NoIntegerWrapsOrLosesBits) {
  const Outcome outcome =
      Between({{"small", arrow::int8(), "[-128, 127]"},
               {"huge", arrow::uint64(), "[18446744073709551613, 18446744073709551615]"}});
  const std::vector<double> small = Numbers(outcome.new_rows, "small");
  const std::vector<Origin> origins = outcome.Lineage();
  for (int i = 0; i < kNewRows; ++i) {
    const double along = origins[i].base == 0 ? origins[i].step : 1 - origins[i].step;
    ASSERT_NEAR(small[i], -128 + 255 * along, 0.5);
  }
  EXPECT_THAT(Histogram(Texts(outcome.new_rows, "huge")),
              ElementsAre(Key("18446744073709551613"), Key("18446744073709551614"),
                          Key("18446744073709551615")));
}

TEST(Numbers, FlagsAreHalfEachAndStayConsistent) {
  const Outcome outcome = Between({{"on", arrow::int32(), "[0, 1]"},
                                   {"off", arrow::uint8(), "[1, 0]"},
                                   {"flag", arrow::boolean(), "[false, true]"}});
  const std::vector<double> on = Numbers(outcome.new_rows, "on");
  EXPECT_NEAR(Mean(on), 0.5, 0.02);
  EXPECT_EQ(Numbers(outcome.new_rows, "flag"), on);
  EXPECT_THAT(Numbers(outcome.new_rows, "off"), testing::Pointwise(testing::Ne(), on));

  const Outcome alone = Between({{"flag", arrow::boolean(), "[false, true]"}});
  EXPECT_NEAR(Mean(Numbers(alone.new_rows, "flag")), 0.5, 0.02);
}

TEST(Numbers, DecimalsAndHalfFloatsKeepTheirTypes) {
  for (const auto& type : {arrow::decimal32(5, 2), arrow::decimal64(12, 2),
                           arrow::decimal128(38, 2), arrow::decimal256(76, 2)}) {
    const Outcome outcome = Between({{"x", type, R"(["-0.01", "0.01"])"}});
    EXPECT_TRUE(outcome.rows->column(0)->type()->Equals(type));
    EXPECT_THAT(Histogram(Texts(outcome.new_rows, "x")),
                ElementsAre(Key("-0.01"), Key("0.00"), Key("0.01")));
  }
  const std::vector<double> halves =
      Numbers(Between({{"x", arrow::float16(), "[1, 2]"}}, {.values = Values::kAny}).new_rows, "x");
  EXPECT_THAT(halves, Each(AllOf(Ge(1), Le(2))));
  EXPECT_GT(Histogram(halves).size(), 1000);
}

TEST(Missing, StaysWhereTheBasesIsAndComesFromNowhereElse) {
  const Outcome outcome = Between({{"whole", arrow::int64(), "[null, 7]"},
                                   {"real", arrow::float64(), "[2.5, NaN]"},
                                   {"list", arrow::list(arrow::float64()), "[[1, 2], null]"}});
  const std::vector<std::string> whole = Texts(outcome.new_rows, "whole");
  const std::vector<std::string> real = Texts(outcome.new_rows, "real");
  const std::vector<Origin> origins = outcome.Lineage();
  for (int i = 0; i < kNewRows; ++i) {
    ASSERT_EQ(whole[i], origins[i].base == 0 ? "null" : "7");
    ASSERT_EQ(real[i], origins[i].base == 0 ? "2.5" : "nan");
    ASSERT_EQ(outcome.new_rows->column(2)->IsNull(i), origins[i].base == 1);
  }
  for (int column = 0; column < 3; ++column) {
    EXPECT_EQ(outcome.summary().columns[column].missing_cells, 1);
  }
  EXPECT_THAT(outcome.warnings(), testing::Not(Contains(HasSubstr("missing"))));
}

TEST(Missing, InAMajorityRowIsCarriedThroughAndInAParentCanBeAnError) {
  const std::string csv = "x,z,y\n1,NA,a\n2,1,a\n3,1,a\n4,2,b\n5,3,b\n";
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Csv(csv), {.k = 1, .missing = Missing::kError}));
  EXPECT_THAT(outcome.Write("out.csv"), testing::StartsWith(csv));
  EXPECT_THAT(outcome.warnings(), testing::IsEmpty());
  for (const std::string method : {"smote", "random"}) {
    EXPECT_THAT(
        Oversample(Csv(csv + "6,1,a\n7,,b\n"), {.method = method, .missing = Missing::kError}),
        IsError(absl::StatusCode::kInvalidArgument, "row 7, column 'z'"));
  }
}

TEST(Roles, IdentifiersAreNullAndTheRestIsTheBases) {
  const Outcome outcome = Between({{"user_id", arrow::int64(), "[100, 200]"},
                                   {"x", arrow::float32(), "[0, 1]"},
                                   {"day", arrow::date32(), "[0, 10]"},
                                   {"tags", arrow::list(arrow::utf8()), R"([["p"], []])"},
                                   {"cost", arrow::float64(), "[5, 6]"},
                                   {"zip", arrow::int32(), "[1000, 9000]"}},
                                  {.carry = {"cost"}, .categorical = {"zip"}});
  std::vector<table::Role> roles;
  for (const ColumnSummary& column : outcome.summary().columns) roles.push_back(column.role);
  using enum table::Role;
  EXPECT_THAT(roles, ElementsAre(kIdentifier, kNumeric, kCarried, kCarried, kCarried, kCategorical,
                                 kLabel));
  EXPECT_TRUE(outcome.plan->schema()->field(0)->nullable());
  EXPECT_EQ(outcome.new_rows->column(0)->null_count(), kNewRows);

  const std::vector<Origin> origins = outcome.Lineage();
  for (const std::string column : {"day", "tags", "cost", "zip"}) {
    const std::vector<std::string> cells = Texts(outcome.rows->Slice(0, 102), column);
    for (int i = 0; i < 100; ++i) {
      const bool from_neighbor = column == "zip" && origins[i].step > 0.5;
      ASSERT_EQ(cells[2 + i], cells[from_neighbor ? origins[i].neighbor : origins[i].base])
          << column;
    }
  }
}

TEST(Roles, ADictionaryOfNumbersIsCategorical) {
  const Outcome outcome =
      Between({{"zip", arrow::dictionary(arrow::int8(), arrow::int64()), "[1000, 9000]"}});
  EXPECT_THAT(Histogram(Numbers(outcome.new_rows, "zip")), ElementsAre(Key(1000), Key(9000)));
}

TEST(Roles, FollowWhatPandasSaysOfItsIndexAndCategories) {
  const std::string account = R"({"index_columns": ["shop", "__index_level_1__"], "columns": [)"
                              R"({"field_name": "x", "pandas_type": "int64", "metadata": null},)"
                              R"({"field_name": "lot", "pandas_type": "categorical"}]})";
  std::vector<JsonColumn> columns;
  for (const char* name : {"x", "lot", "out", "shop", "__index_level_1__"}) {
    columns.push_back({name, arrow::int64(), "[1, 1, 2, 2, 2]"});
  }
  const auto roles_with = [&](const std::string& json) {
    const Batch rows =
        MakeBatch(columns)->ReplaceSchemaMetadata(arrow::key_value_metadata({"pandas"}, {json}));
    const Outcome outcome = Oversample(Arrow(rows)).value();
    std::vector<table::Role> roles;
    for (const ColumnSummary& column : outcome.summary().columns) roles.push_back(column.role);
    return roles;
  };
  using enum table::Role;
  EXPECT_THAT(roles_with(account), ElementsAre(kNumeric, kCategorical, kLabel, kCarried, kCarried));
  for (const char* other : {R"({"index_columns": [{"kind": "range"}]})", "{", "[]", "{}", " "}) {
    EXPECT_THAT(roles_with(other), ElementsAre(kNumeric, kNumeric, kNumeric, kLabel, kCarried));
  }
}

TEST(ParentCells, SeveralPiecesGiveTheRowsThatOneDoes) {
  const Batch rows = MakeBatch(
      {{"text", arrow::utf8(), R"(["p", "q", null, "r", "q"])"},
       {"list", arrow::list(arrow::float64()), "[[0, 1], [2, 3], null, [4, 5], [8, 9]]"}});
  const Origins origins = {
      .bases = {4, 0, 2, 3}, .neighbors = {0, 3, 1, 1}, .steps = {0.5, 0.25, 0.75, 0.75}};
  NeighborLists neighbors(5, 4);
  for (int parent = 0; parent < 5; ++parent) {
    for (int other = 1; other < 5; ++other) neighbors.Append(parent, (parent + other) % 5);
  }
  const auto make = [&](int64_t piece_bytes, size_t pieces) {
    const auto join = [&](const ArrayPtr& cells) {
      return ParentCells::Join({cells->Slice(0, 2), cells->Slice(2, 2), cells->Slice(4)},
                               piece_bytes)
          .value();
    };
    const ParentCells text = join(rows->column(0));
    const ParentCells list = join(rows->column(1));
    EXPECT_EQ(text.pieces().size(), pieces);
    std::vector<std::string> columns;
    for (const ColumnMaker& maker :
         {CopyBase(list), CopyNearerParent(text), Vote(text, Choices::Of(text).value(), neighbors),
          MoveVectors(list, {}).value()}) {
      columns.push_back(maker(origins).value()->ToString());
    }
    return columns;
  };
  EXPECT_EQ(make(1, 3), make(ParentCells::kMaxPieceBytes, 1));
}

TEST(Categories, AVoteTakesEachFromMostOfTheNeighbors) {
  // Whichever row is the base, most of the others have u and q, which no row has together.
  const std::string rows = "u,p,a\nu,r,a\nu,s,a\nv,q,a\nw,q,a\nt,q,a\n";
  std::string mixed = "x,c,d,y\n";
  for (size_t first = 0; first < rows.size(); first += 6) {
    absl::StrAppend(&mixed, first, ",", rows.substr(first, 6));
  }
  Options options = {.counts = {{"a", 66}}};
  ASSERT_OK_AND_ASSIGN(const Outcome nominal,
                       Oversample(Csv("c,d,y\n" + rows + "u,p,b\n"), options));
  options.categories = Categories::kVote;
  ASSERT_OK_AND_ASSIGN(const Outcome voted, Oversample(Csv(mixed), options));
  for (const Outcome* outcome : {&nominal, &voted}) {
    EXPECT_EQ(outcome->summary().categories, Categories::kVote);
    EXPECT_THAT(Texts(outcome->new_rows, "c"), Each("u"));
    EXPECT_THAT(Texts(outcome->new_rows, "d"), Each("q"));
  }
}

TEST(Categories, ATiedVoteFavoursNoValue) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Csv("x,c,y\n0,u,a\n1,v,a\n9,w,a\n"),
                                  {.counts = {{"a", 3003}}, .categories = Categories::kVote}));
  EXPECT_THAT(Histogram(Texts(outcome.new_rows, "c")),
              Each(Pair(testing::_, AllOf(Ge(920), Le(1080)))));
}

TEST(Categories, MemoryDoesNotDependOnTheirNumber) {
  const auto bytes_with = [](int values) {
    std::string csv = "x,c,y\n";
    for (int row = 0; row < 100'000; ++row) {
      absl::StrAppend(&csv, row, ",v", 100'000 + row % values, ",a\n");
    }
    const Options options = {.counts = {{"a", 100'010}}, .categorical = {"c"}};
    return Oversample(Csv(csv), options, {.host_memory = 32 * kMiB}).value().plan->memory_bytes();
  };
  EXPECT_EQ(bytes_with(100'000), bytes_with(2));
}

TEST(Vectors, SparseRowsStaySparseWhateverTheirWidth) {
  ASSERT_OK_AND_ASSIGN(
      const Outcome outcome,
      Oversample(Libsvm("1 1:8 2000000000:4\n1 1:4 7:2\n2 3:1\n"),
                 {.counts = {{"1", 12}}, .values = Values::kAny, .lineage = true}));
  ASSERT_OK_AND_ASSIGN(const auto vectors,
                       io::VectorColumn::Create(outcome.new_rows->GetColumnByName("features")));
  const std::vector<Origin> origins = outcome.Lineage();
  ASSERT_EQ(origins.size(), 10);
  for (int i = 0; i < 10; ++i) {
    const double along = origins[i].base == 0 ? origins[i].step : 1 - origins[i].step;
    EXPECT_THAT(vectors[i].indices, ElementsAre(1, 7, 2'000'000'000));
    EXPECT_THAT(vectors[i].values, ElementsAre(8 - 4 * along, 2 * along, 4 - 4 * along));
  }
}

TEST(Vectors, ListsAreInterpolatedLikeColumns) {
  const Outcome outcome =
      Between({{"x", arrow::float32(), "[1, 5]"},
               {"v", arrow::fixed_size_list(arrow::float32(), 2), "[[0, 1], [0, 5]]"}},
              {.values = Values::kAny});
  ASSERT_OK_AND_ASSIGN(const auto vectors, io::VectorColumn::Create(outcome.new_rows->column(1)));
  const std::vector<double> x = Numbers(outcome.new_rows, "x");
  for (int i = 0; i < kNewRows; ++i) ASSERT_THAT(vectors[i].values, ElementsAre(0, x[i]));
}

TEST(Vectors, IntegersThatFloat64SkipsMustBeCarried) {
  const Input input =
      Arrow(MakeBatch({{"v", arrow::list(arrow::int64()), "[[1], [-9007199254740993]]"},
                       {"x", arrow::float64(), "[1, 2]"},
                       {"y", arrow::utf8(), R"(["a", "a"])"}}));
  EXPECT_THAT(Oversample(input, {.counts = {{"a", 3}}}),
              IsError(absl::StatusCode::kInvalidArgument, "column 'v': a list holds an integer"));
  EXPECT_OK(Oversample(input, {.counts = {{"a", 3}}, .carry = {"v"}}));
}

TEST(Shrinkage, AddsIndependentNoiseAtSilvermansBandwidth) {
  for (const table::Scaling scale : {table::Scaling::kNone, table::Scaling::kMinMax}) {
    const Outcome outcome = Between({{"real", arrow::float64(), "[0, 2]"},
                                     {"whole", arrow::int32(), "[0, 2000]"},
                                     {"same", arrow::float64(), "[3, 3]"},
                                     {"money", arrow::decimal128(9, 2), R"(["0.00", "20.00"])"}},
                                    {.method = "random",
                                     .scale = scale,
                                     .values = Values::kAny,
                                     .fields = {{"shrinkage", 0.5}}});
    const std::vector<Origin> origins = outcome.Lineage();
    const double bandwidth = 0.5 * std::pow(4.0 / (6 * 2), 1.0 / 8);
    const auto noise_of = [&](const std::string& column, double deviation) {
      std::vector<double> noise = Numbers(outcome.new_rows, column);
      for (int i = 0; i < kNewRows; ++i)
        noise[i] = (noise[i] / deviation - 2 * origins[i].base) / bandwidth;
      return noise;
    };
    const std::vector noises = {noise_of("real", 1), noise_of("whole", 1000),
                                noise_of("money", 10)};
    for (const std::vector<double>& first : noises) {
      EXPECT_NEAR(Mean(first), 0, 0.04);
      for (const std::vector<double>& second : noises) {
        const double product = std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
        EXPECT_NEAR(product / kNewRows, &first == &second ? 1 : 0, 0.05);
      }
    }
    EXPECT_THAT(Numbers(outcome.new_rows, "same"), Each(3));
  }
}

TEST(Shrinkage, StaysWithinTheRangeOfEachType) {
  const Outcome outcome =
      Between({{"byte", arrow::uint8(), "[0, 255]"},
               {"bytes", arrow::list(arrow::uint8()), "[[0], [255]]"},
               {"digits", arrow::decimal128(2, 0), R"(["-99", "99"])"}},
              {.method = "random", .values = Values::kAny, .fields = {{"shrinkage", 1e30}}});
  ASSERT_OK_AND_ASSIGN(const auto bytes, io::VectorColumn::Create(outcome.new_rows->column(1)));
  for (int i = 0; i < kNewRows; ++i) ASSERT_THAT(bytes[i].values[0], testing::AnyOf(0, 255));
  EXPECT_THAT(Histogram(Numbers(outcome.new_rows, "byte")), ElementsAre(Key(0), Key(255)));
  EXPECT_THAT(Histogram(Numbers(outcome.new_rows, "digits")), ElementsAre(Key(-99), Key(99)));
}

TEST(Shrinkage, LeavesTheZerosOfSparseRows) {
  ASSERT_OK_AND_ASSIGN(const Outcome outcome,
                       Oversample(Libsvm("1 1:8\n1 5:4\n2 3:1\n"), {.method = "random",
                                                                    .counts = {{"1", 4}},
                                                                    .values = Values::kAny,
                                                                    .fields = {{"shrinkage", 1}}}));
  ASSERT_OK_AND_ASSIGN(const auto vectors,
                       io::VectorColumn::Create(outcome.new_rows->GetColumnByName("features")));
  EXPECT_THAT(vectors[0].indices, ElementsAre(1));
  EXPECT_THAT(vectors[0].values, ElementsAre(testing::Ne(8)));
  EXPECT_THAT(vectors[1].indices, ElementsAre(5));
}

}  // namespace
}  // namespace ballast::resample
