#include "core/io/parquet/float_lists.h"

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "arrow/array/builder_nested.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/compute/cast.h"
#include "arrow/io/memory.h"
#include "arrow/table.h"
#include "parquet/arrow/writer.h"
#include "parquet/column_writer.h"
#include "parquet/file_reader.h"
#include "parquet/file_writer.h"

#include "core/io/parquet/decoding.h"
#include "tests/core/io/tables.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

using Properties = parquet::WriterProperties::Builder;
using TypePointer = std::shared_ptr<arrow::DataType>;

constexpr int64_t kSmallLimit = kMiB;  // It gives windows of 64 KiB.
constexpr int64_t kPageBytes = 2 * kKiB;

struct Shape {
  int rows = 3000;
  int shortest = 24;
  int longest = 24;
  // One in this many is null, or none if it is 0.
  int null_list_every = 0;
  int null_element_every = 0;
  int distinct = 300;
};

std::shared_ptr<arrow::Array> MakeLists(const Shape& shape, const TypePointer& type) {
  std::minstd_rand random;
  const auto one_in = [&](int count) { return count > 0 && random() % count == 0; };
  const auto elements = std::make_shared<arrow::FloatBuilder>();
  arrow::ListBuilder lists(arrow::default_memory_pool(), elements);
  for (int row = 0; row < shape.rows; ++row) {
    const bool is_null = one_in(shape.null_list_every);
    EXPECT_TRUE(lists.Append(!is_null).ok());
    const int length = shape.shortest + random() % (shape.longest - shape.shortest + 1);
    for (int i = 0; i < length && !is_null; ++i) {
      const bool is_missing = one_in(shape.null_element_every);
      if (!(is_missing ? elements->AppendNull() : elements->Append(random() % shape.distinct)).ok())
        break;
    }
  }
  return arrow::compute::Cast(*lists.Finish().ValueOrDie(), type).ValueOrDie();
}

std::string Write(const arrow::Table& table, Properties& properties) {
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  EXPECT_OK(FromArrow(parquet::arrow::WriteTable(
      table, arrow::default_memory_pool(), out, table.num_rows(), properties.build(),
      parquet::ArrowWriterProperties::Builder().store_schema()->build())));
  return out->Finish().ValueOrDie()->ToString();
}

std::string WriteSmallPages(const std::shared_ptr<arrow::Array>& lists, Properties properties = {},
                            bool is_nullable = true) {
  const auto schema = arrow::schema({arrow::field("x", lists->type(), is_nullable)});
  return Write(*arrow::Table::Make(schema, {lists}),
               *properties.data_pagesize(kPageBytes)->write_batch_size(64));
}

// Reads the file's one column, and fails unless each batch but the last is full.
absl::StatusOr<arrow::ChunkedArray> Read(const std::string& file, const TypePointer& type,
                                         int64_t batch_rows = 170) {
  ASSIGN_OR_RETURN(const Input input, Input::Open(Part::Bytes(file, "in.parquet"), kSmallLimit));
  ASSIGN_OR_RETURN(const auto bytes, input.OpenFile());
  const auto footer = parquet::ReadMetaData(bytes);
  ASSIGN_OR_RETURN(const auto reader, Decoding(input, [&] {
                     const ColumnPages pages(input, bytes, *footer, 0, 0);
                     return absl::StatusOr<std::unique_ptr<arrow::RecordBatchReader>>(
                         ReadFloatLists(input, {"x", type}, pages, batch_rows, TestPool()));
                   }));
  if (!reader) return absl::UnimplementedError("it is left to the library");
  arrow::ArrayVector batches;
  while (true) {
    ASSIGN_OR_RETURN(const BatchPointer batch,
                     Decoding(input, [&] { return FromArrow(reader->Next()); }));
    if (!batch) return arrow::ChunkedArray(batches, type);
    EXPECT_TRUE(batches.empty() || batches.back()->length() == batch_rows);
    RETURN_IF_ERROR(FromArrow(batch->ValidateFull()));
    batches.push_back(batch->column(0));
  }
}

void ExpectToRead(const std::string& file, const std::shared_ptr<arrow::Array>& lists) {
  for (const int64_t batch_rows : {1, 170, 1000}) {
    ASSERT_OK_AND_ASSIGN(const arrow::ChunkedArray read, Read(file, lists->type(), batch_rows));
    EXPECT_TRUE(read.Equals(arrow::ChunkedArray(lists))) << "in batches of " << batch_rows;
  }
}

TEST(FloatListsTest, ReadsListsOfAnyLengthWithAnyGaps) {
  for (const TypePointer& type : {arrow::list(arrow::float32()), arrow::list(arrow::float64())}) {
    for (const Shape& shape : std::vector<Shape>{{},
                                                 {.shortest = 1, .longest = 60},
                                                 {.shortest = 0, .longest = 30},
                                                 {.null_list_every = 2},
                                                 {.null_list_every = 1500},
                                                 {.null_element_every = 3},
                                                 {.null_element_every = 30'000},
                                                 {.rows = 1000, .null_list_every = 1},
                                                 {3000, 0, 40, 5, 5}}) {
      const auto lists = MakeLists(shape, type);
      ExpectToRead(WriteSmallPages(lists), lists);
    }
  }
}

TEST(FloatListsTest, ReadsListsAndElementsThatCannotBeNull) {
  for (const bool lists_may : {false, true}) {
    for (const bool elements_may : {false, true}) {
      const auto lists =
          MakeLists({3000, 0, 40, lists_may ? 7 : 0, elements_may ? 7 : 0},
                    arrow::list(arrow::field("item", arrow::float32(), elements_may)));
      ExpectToRead(WriteSmallPages(lists, {}, lists_may), lists);
    }
  }
}

TEST(FloatListsTest, ReadsEveryEncodingAndKindOfPage) {
  const auto lists = MakeLists({.null_element_every = 20'000}, arrow::list(arrow::float32()));
  for (const auto version :
       {parquet::ParquetDataPageVersion::V1, parquet::ParquetDataPageVersion::V2}) {
    for (const auto codec :
         {arrow::Compression::UNCOMPRESSED, arrow::Compression::SNAPPY, arrow::Compression::ZSTD}) {
      std::vector<Properties> ways(4);  // The first has a dictionary throughout.
      ways[1].dictionary_pagesize_limit(kKiB);
      ways[2].disable_dictionary()->enable_page_checksum();
      ways[3].disable_dictionary()->encoding(parquet::Encoding::BYTE_STREAM_SPLIT);
      for (Properties& way : ways) {
        way.data_page_version(version)->compression(codec);
        ExpectToRead(WriteSmallPages(lists, way), lists);
      }
    }
  }
}

// Writes a bare repeated column, with a page for every `page_values` whatever the rows are.
std::string WriteAcrossPages(const arrow::ListArray& lists, int64_t page_values,
                             std::optional<int> undefined_place = {}) {
  using parquet::schema::GroupNode;
  const auto leaf = parquet::schema::PrimitiveNode::Make("x", parquet::Repetition::REPEATED,
                                                         parquet::Type::FLOAT);
  const auto root = GroupNode::Make("schema", parquet::Repetition::REQUIRED, {leaf});
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  Properties properties;
  properties.disable_dictionary()->disable_write_page_index()->data_pagesize(1);
  const auto file = parquet::ParquetFileWriter::Open(out, std::static_pointer_cast<GroupNode>(root),
                                                     properties.build());
  auto* column = static_cast<parquet::FloatWriter*>(file->AppendRowGroup()->NextColumn());
  const int64_t count = lists.values()->length();
  std::vector<int16_t> definitions(count, 1);
  if (undefined_place) definitions[*undefined_place] = 0;
  std::vector<int16_t> repetitions(count, 1);
  for (int64_t row = 0; row < lists.length(); ++row) repetitions[lists.value_offset(row)] = 0;
  for (int64_t first = 0; first < count; first += page_values) {
    column->WriteBatch(std::min(page_values, count - first), &definitions[first],
                       &repetitions[first], lists.values()->data()->GetValues<float>(1) + first);
  }
  file->Close();
  return out->Finish().ValueOrDie()->ToString();
}

TEST(FloatListsTest, JoinsRowsThatSpanPagesAndWindows) {
  for (const Shape& shape : std::vector<Shape>{{}, {200, 1, 900}, {3, 20'000, 25'000}}) {
    const auto lists = MakeLists(shape, arrow::list(arrow::float32()));
    ExpectToRead(WriteAcrossPages(static_cast<arrow::ListArray&>(*lists), 501), lists);
  }
}

TEST(FloatListsTest, RefusesARowBeyondTheLimit) {
  const auto lists = MakeLists({1, 400'000, 400'000}, arrow::list(arrow::float32()));
  EXPECT_THAT(Read(WriteAcrossPages(static_cast<arrow::ListArray&>(*lists), 501), lists->type()),
              IsError(absl::StatusCode::kOutOfRange, "more than the limit"));
}

TEST(FloatListsTest, LeavesLargePagesToTheLibrary) {
  const auto lists = MakeLists({}, arrow::list(arrow::float32()));
  Properties properties;
  const auto table = arrow::Table::Make(arrow::schema({{"x", lists->type()}}), {lists});
  EXPECT_THAT(Read(Write(*table, properties), lists->type()),
              IsError(absl::StatusCode::kUnimplemented, "library"));
}

TEST(FloatListsTest, LeavesALargeDictionaryToTheLibrary) {
  const auto lists = MakeLists({.distinct = 50'000}, arrow::list(arrow::float32()));
  EXPECT_THAT(Read(WriteSmallPages(lists), lists->type()),
              IsError(absl::StatusCode::kUnimplemented, "library"));
}

TEST(FloatListsTest, RefusesAnEmptyListThatHasElements) {
  const auto lists = MakeLists({}, arrow::list(arrow::float32()));
  const std::string file = WriteAcrossPages(static_cast<arrow::ListArray&>(*lists), 501, 30);
  EXPECT_EQ(
      Read(file, lists->type()).status().message(),
      "the Parquet data is truncated or damaged: a list is empty or null, but also has elements");
}

TEST(FloatListsTest, NoDamagedByteChangesAValueThatHasAChecksum) {
  const auto lists = MakeLists({60, 0, 40, 9, 9}, arrow::list(arrow::float32()));
  Properties properties;
  const std::string file = WriteSmallPages(lists, *properties.enable_page_checksum());
  const auto chunk =
      parquet::ReadMetaData(arrow::io::BufferReader::FromString(file))->RowGroup(0)->ColumnChunk(0);
  int refused = 0;
  for (int64_t at = 0; at < chunk->total_compressed_size(); ++at) {
    std::string damaged = file;
    damaged[chunk->dictionary_page_offset() + at] ^= 1 << at % 8;
    const absl::StatusOr<arrow::ChunkedArray> read = Read(damaged, lists->type());
    // The caller refuses a wrong number of rows.
    if (!read.ok() || read->length() != lists->length()) {
      ++refused;
    } else {
      EXPECT_TRUE(read->Equals(arrow::ChunkedArray(lists))) << "at byte " << at;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(FloatListsTest, ASourceGivesLargeColumnsTheTypesOfTheirFile) {
  constexpr int kRows = 9000;
  arrow::Int32Builder numbers;
  for (int row = 0; row < kRows; ++row) ASSERT_TRUE(numbers.Append(row).ok());
  const auto ids = numbers.Finish().ValueOrDie();
  const arrow::ArrayVector columns = {
      MakeLists({kRows, 128, 128}, arrow::fixed_size_list(arrow::float32(), 128)), ids,
      MakeLists({kRows, 0, 256, 50, 50}, arrow::large_list(arrow::float64())),
      MakeLists({kRows, 128, 128}, arrow::list(arrow::float32())), ids};
  arrow::FieldVector fields;
  for (const auto& column : columns) {
    fields.push_back(arrow::field(std::to_string(fields.size()), column->type()));
  }
  const auto rows = arrow::RecordBatch::Make(arrow::schema(fields), kRows, columns);
  Properties properties;
  properties.data_pagesize(100 * kKiB);
  const std::string file = Write(*arrow::Table::Make(rows->schema(), columns), properties);
  for (const int64_t limit : {32 * kMiB, kGiB}) {
    ASSERT_OK_AND_ASSIGN(const auto source, OpenBytes(file, "in.parquet", {.memory_limit = limit}));
    ASSERT_OK_AND_ASSIGN(const BatchPointer all, ReadAll(*source));
    EXPECT_TRUE(all->Equals(*rows));
    ASSERT_OK_AND_ASSIGN(
        const BatchPointer some,
        ReadAll(*source, {.columns = {{2, 0}}, .begin_row = 5000, .end_row = 8001}));
    EXPECT_TRUE(some->Equals(*rows->SelectColumns({2, 0}).ValueOrDie()->Slice(5000, 3001)));
  }
}

}  // namespace
}  // namespace ballast::io
