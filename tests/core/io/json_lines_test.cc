#include <string>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/scalar.h"

#include "tests/core/io/tables.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

absl::StatusOr<SourcePointer> Open(std::string text) { return OpenBytes(std::move(text), "in"); }

TEST(JsonLinesTest, ReadsOneTableHoweverItWasSaved) {
  for (const char* text : {
           "{\"x\":1,\"y\":\"a\"}\n{\"x\":2.5,\"y\":null}\n",
           "\xef\xbb\xbf{\"x\": 1, \"y\": \"\\u0061\"}\r\n\r\n{\"y\": null, \"x\": 25e-1}",
           "{\"x\":1,\"y\":\"a\"}\n{\"x\":2.5}\n",
           R"([{"x":1,"y":"a"},{"x":2.5,"y":null}])",
           "[\n  {\n    \"x\": 1,\n    \"y\": \"a\"\n  },\n  {\n    \"x\": 2.5\n  }\n]\n",
       }) {
    EXPECT_EQ(Show(Open(text)), "x:double y:string | 1,a | 2.5,~") << text;
  }
}

TEST(JsonLinesTest, NamesTheFirstLineThatIsWrong) {
  EXPECT_THAT(Open("{\"a\":1}\n{\"a\" 2}\n{\"a\":3\n"), IsError(kInvalid, "line 2: "));
}

TEST(JsonLinesTest, KeysAndTypesComeFromTheWholeFile) {
  std::string text;
  for (int row = 0; row < 200'000; ++row) text += "{\"a\":1,\"b\":null}\n";
  ASSERT_OK_AND_ASSIGN(const auto source, Open(text + "{\"c\":true,\"a\":0.5,\"b\":\"late\"}\n"));
  EXPECT_EQ(Show(*ReadAll(*source, {.begin_row = 199'999}).value()),
            "c:bool a:double b:string | ~,1,~ | true,0.5,late");
  EXPECT_THAT(Open(text + "{\"a\":\"one\"}\n"), IsError(kInvalid, "line 200001: key 'a' holds"));
}

TEST(JsonLinesTest, RowsWithFewOfManyKeysComeInSmallBatches) {
  constexpr int kRows = 6000;
  constexpr int kKeys = 500;
  std::string text;
  for (int row = 0; row < kRows; ++row) {
    absl::StrAppend(&text, "{\"row\":", row, ",\"k", row % kKeys, "\":", -row, "}\n");
  }
  ASSERT_OK_AND_ASSIGN(const auto source, Open(text));
  ASSERT_EQ(source->schema()->num_fields(), kKeys + 1);
  int next = 1500;
  ASSERT_OK(source->Scan({.begin_row = next, .end_row = kRows - 1}, [&](const Batch& batch) {
    EXPECT_EQ(batch.first_row, next);
    EXPECT_LT(batch.data->num_rows() * kKeys, 1'000'000);
    for (int i = 0; i < batch.data->num_rows(); ++i, ++next) {
      const auto cell = batch.data->column(1 + next % kKeys)->GetScalar(i);
      EXPECT_EQ(cell.ValueOrDie()->ToString(), absl::StrCat(-next));
    }
    return absl::OkStatus();
  }));
  EXPECT_EQ(next, kRows - 1);
  EXPECT_THAT(Open(text + "{\"k7\":\"a\"}\n"), IsError(kInvalid, "line 6001: key 'k7' holds"));
}

TEST(JsonLinesTest, NamesTheLineThatIsNoRow) {
  for (const char* line : {"{\"a\":}", "{\"a\":1", "7", R"({"a":1}{"a":2})", R"({"a":1,"a":2})"}) {
    EXPECT_THAT(Open(absl::StrCat("{\"a\":1}\n\n", line, "\n{\"a\":1}\n")),
                IsError(kInvalid, "line 3"));
  }
  EXPECT_THAT(Open(R"({"a":{"0":1,"1":2},"b":{"0":3,"1":4}})"), IsError(kInvalid, "'records'"));
  EXPECT_THAT(Open(R"([{"a":1},{"a":2})"), IsError(kInvalid, "not closed"));
}

TEST(JsonLinesTest, NoIntegerLosesItsDigits) {
  EXPECT_EQ(Show(Open(R"({"a": 9223372036854775807})")), "a:int64 | 9223372036854775807");
  EXPECT_OK(Open(R"({"a": 100000000000000000000, "b": 0.12345678901234567891})"));
  EXPECT_OK(Open(R"({"a": "b: 9223372036854775809"})"));
  EXPECT_THAT(Open("{\"a\": 1}\n{\"a\": 9223372036854775809}"),
              IsError(kInvalid, "line 2: the integer '9223372036854775809' is too large"));
}

TEST(JsonLinesTest, CopiesRowsAsTheyAreAndAddsKeys) {
  ASSERT_OK_AND_ASSIGN(const auto source, Open("{ \"a\": 1.50 }\r\n{}\r\n"));
  const BatchPointer extra = MakeBatch({arrow::field("n", arrow::int64())}, {"[7, 8]"});
  const auto schema = source->schema()->AddField(1, extra->schema()->field(0)).ValueOrDie();
  const auto numbers = [&](int64_t first, int64_t count) { return extra->Slice(first, count); };
  EXPECT_EQ(WriteBytes({.name = "out", .schema = schema, .source = source},
                       [&](Sink& sink) { return sink.Copy({.extra_columns = numbers}); })
                .value(),
            "{ \"a\": 1.50 ,\"n\":7}\r\n{\"n\":8}\r\n");
}

TEST(JsonLinesTest, WritesOtherFormats) {
  EXPECT_EQ(Convert(OpenBytes("x,n,y\n1.0,2,\"a\"\"b\"\n,3,é\n"), "out.jsonl").value(),
            "{\"x\":1.0,\"n\":2,\"y\":\"a\\\"b\"}\n{\"x\":null,\"n\":3,\"y\":\"é\"}\n");
  EXPECT_EQ(Convert(OpenBytes("1 0:2 2:0.5\n", "a.svm"), "out.jsonl").value(),
            "{\"label\":1.0,\"features\":[2.0,0.0,0.5]}\n");
}

}  // namespace
}  // namespace ballast::io
