// Files that are small but claim much, and cells that are far longer than usual.

#include "core/io/limits.h"

#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_dict.h"
#include "arrow/array/util.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/writer.h"
#include "arrow/scalar.h"
#include "arrow/util/compression.h"

#include "core/io/arrow_status.h"
#include "core/io/compression/codecs.h"
#include "core/io/encoder.h"
#include "tests/core/io/tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

constexpr auto kOutOfRange = absl::StatusCode::kOutOfRange;

BatchPointer OneColumn(const std::shared_ptr<arrow::Array>& cells) {
  return arrow::RecordBatch::Make(arrow::schema({{"c", cells->type()}}), cells->length(), {cells});
}

std::shared_ptr<arrow::Array> Copies(const arrow::Scalar& value, int64_t rows) {
  return arrow::MakeArrayFromScalar(value, rows).ValueOrDie();
}

std::string AsStream(const BatchPointer& rows, bool compressed = false) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  if (compressed) options.codec = *arrow::util::Codec::Create(arrow::Compression::ZSTD);
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  EXPECT_OK(FromArrow(arrow::ipc::WriteRecordBatchStream({rows}, options, out.get())));
  return out->Finish().ValueOrDie()->ToString();
}

TEST(LimitsTest, RefusesAStreamThatUnpacksTooFar) {
  const std::string lines(8 * kMiB, '\n');
  for (const Compression codec :
       {Compression::kGzip, Compression::kBzip2, Compression::kZstd, Compression::kXz}) {
    const std::string frame = Compress(codec, arrow::Buffer(lines)).value()->ToString();
    std::string bomb = Compress(codec, arrow::Buffer("a,b\n1,2\n")).value()->ToString();
    EXPECT_EQ(Show(OpenBytes(bomb + frame)), "a:int64 b:int64 | 1,2");
    for (int i = 0; i < 200; ++i) bomb += frame;
    EXPECT_THAT(OpenBytes(bomb), IsError(kOutOfRange, "1000 times its size"));
  }
}

TEST(LimitsTest, RefusesABlockBeyondTheMemoryLimit) {
  const BatchPointer zeros = OneColumn(Copies(arrow::Int64Scalar(0), kMiB));
  const std::string parquet = Convert(OpenBytes(AsStream(zeros)), "a.parquet").value();
  const std::string packed_file = Convert(OpenBytes(AsStream(zeros)), "a.arrow.zst").value();
  for (const std::string& bytes : {AsStream(zeros, /*compressed=*/true), packed_file}) {
    EXPECT_OK(OpenBytes(bytes));
    EXPECT_THAT(OpenBytes(bytes, "in", {.memory_limit = 4 * kMiB}),
                IsError(kOutOfRange, "limit of 4 MiB"));
  }
  ASSERT_OK_AND_ASSIGN(const auto source, OpenBytes(parquet, "in", {.memory_limit = 64 * kKiB}));
  EXPECT_THAT(ReadAll(*source), IsError(kOutOfRange, "unpacks to more"));
}

TEST(LimitsTest, RefusesRowsThatTakeNoBytes) {
  const auto nulls = std::make_shared<arrow::NullArray>(kGiB);
  EXPECT_THAT(OpenBytes(AsStream(OneColumn(nulls))), IsError(kOutOfRange, "limit of 256 MiB"));
}

TEST(LimitsTest, RefusesADictionaryThatUnpacksTooFar) {
  const auto coded = arrow::DictionaryArray::FromArrays(
      Copies(arrow::Int8Scalar(0), 10'000),
      Copies(arrow::StringScalar(std::string(kMiB / 8, 'x')), 1));
  ASSERT_OK_AND_ASSIGN(const auto source, OpenBytes(AsStream(OneColumn(*coded))));
  EXPECT_THAT(ReadAll(*source), IsError(kOutOfRange, "unpacks to more"));
}

TEST(LimitsTest, AClaimedLengthIsNotAllocated) {
  const ScratchFolder folder;
  const std::string claim =
      std::string("\xff\xff\xff\xff\xf8\xff\xff\x7f") + std::string(kMiB, 'x');
  EXPECT_THAT(OpenPath(folder.Write("in", claim)), IsError(kOutOfRange, "damaged"));
}

TEST(LongCellsTest, MakeBlocksOfFewerRows) {
  const std::string text = absl::StrCat("x,note\n1,", std::string(kMiB, 'a'), "\n");
  ASSERT_OK_AND_ASSIGN(const auto long_cells, OpenBytes(text));
  EXPECT_EQ(FitToLongCells(4096, {.source = long_cells}).value(), 16);
  EXPECT_EQ(FitToLongCells(4096, {.source = *OpenBytes("x,note\n1,a\n")}).value(), 4096);
}

TEST(LongCellsTest, ABlockThatStillGrowsTooLargeIsSplit) {
  std::minstd_rand random(1);
  std::string cell(kMiB, ' ');
  for (char& c : cell) c = 'a' + random() % 26;
  const BatchPointer rows = OneColumn(Copies(arrow::StringScalar(cell), 10));
  for (const char* name : {"a.parquet", "a.arrow"}) {
    ASSERT_OK_AND_ASSIGN(const std::string bytes,
                         WriteBytes({.name = name, .schema = rows->schema()}, [&](Sink& sink) {
                           for (int i = 0; i < 26; ++i) RETURN_IF_ERROR(sink.Write(rows));
                           return absl::OkStatus();
                         }));
    ASSERT_OK_AND_ASSIGN(const auto source, OpenBytes(bytes));
    std::vector<int64_t> sizes;
    EXPECT_OK(source->Scan({}, [&](const Batch& batch) {
      sizes.push_back(batch.data->num_rows());
      EXPECT_TRUE(batch.data->Slice(0, 1)->Equals(*rows->Slice(0, 1)));
      return absl::OkStatus();
    }));
    EXPECT_THAT(sizes, testing::ElementsAre(130, 130)) << name;
  }
}

}  // namespace
}  // namespace ballast::io
