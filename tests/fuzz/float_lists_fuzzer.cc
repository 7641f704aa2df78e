// A Parquet column of float lists reads as its levels define it, wherever its pages and windows
// end. Levels that define no lists are refused, and a damaged byte gives a refusal or valid lists.
//
// Few changes to a real file would get past its headers, so the input is a recipe for one. Its
// first bytes are the Recipe, and each later pair of bytes is a run of places with the same levels.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arrow/array/builder_nested.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/chunked_array.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "parquet/column_writer.h"
#include "parquet/file_reader.h"
#include "parquet/file_writer.h"

#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/parquet/decoding.h"
#include "core/io/parquet/float_lists.h"
#include "tests/fuzz/fuzzer.h"

namespace ballast::io {
namespace {

constexpr int64_t kLimit = kMiB;  // It gives windows of 16,384 places.
constexpr int kLevelsPerWrite = 16;
constexpr int kDistinctValues = 50;

struct Recipe {
  bool has_null_lists() const { return (flags & 1) != 0; }
  bool has_null_elements() const { return (flags & 2) != 0; }
  bool has_dictionary() const { return (flags & 4) != 0; }
  bool has_new_pages() const { return (flags & 8) != 0; }
  int16_t empty_level() const { return has_null_lists(); }
  int16_t value_level() const { return empty_level() + 1 + has_null_elements(); }

  uint8_t flags;
  uint8_t batch_rows;  // One less than these two.
  uint8_t page_words;
  uint8_t damage;  // These bits of one byte are flipped.
  uint16_t damaged_byte;
};

struct Column {
  std::vector<int16_t> repetitions;
  std::vector<int16_t> definitions;
  std::vector<float> values;
};

Column MakeColumn(const Recipe& recipe, std::span<const uint8_t> runs) {
  Column column = {.repetitions = {0}, .definitions = {recipe.value_level()}, .values = {0}};
  for (; runs.size() >= 2; runs = runs.subspan(2)) {
    const int16_t definition = std::max(recipe.value_level() - runs[0] / 2 % 4, 0);
    for (int place = 0; place <= runs[1]; ++place) {
      column.repetitions.push_back(runs[0] % 2);
      column.definitions.push_back(definition);
      if (definition != recipe.value_level()) continue;
      column.values.push_back(column.values.size() % kDistinctValues);
    }
  }
  return column;
}

// Returns null if an empty or null list also has elements.
ArrayPointer ListsOf(const Recipe& recipe, const Column& column) {
  const auto elements = std::make_shared<arrow::FloatBuilder>();
  arrow::ListBuilder lists(arrow::default_memory_pool(), elements);
  auto value = column.values.begin();
  for (size_t place = 0; place < column.definitions.size(); ++place) {
    const int16_t level = column.definitions[place];
    arrow::Status status;
    if (column.repetitions[place] == 0) {
      status = lists.Append(/*is_valid=*/level >= recipe.empty_level());
    } else if (std::min(level, column.definitions[place - 1]) <= recipe.empty_level()) {
      return nullptr;
    }
    if (level > recipe.empty_level()) {
      status &= level == recipe.value_level() ? elements->Append(*value++) : elements->AppendNull();
    }
    Require(status.ok(), "the expected lists can be built");
  }
  return *lists.Finish();
}

std::string Write(const Recipe& recipe, const Column& column) {
  using parquet::Repetition;
  using parquet::schema::GroupNode;
  const auto optional_if = [](bool is_nullable) {
    return is_nullable ? Repetition::OPTIONAL : Repetition::REQUIRED;
  };
  const auto element = parquet::schema::Float("element", optional_if(recipe.has_null_elements()));
  const auto list = GroupNode::Make("x", optional_if(recipe.has_null_lists()),
                                    {GroupNode::Make("list", Repetition::REPEATED, {element})},
                                    parquet::LogicalType::List());
  parquet::WriterProperties::Builder properties;
  properties.data_pagesize((recipe.page_words + 1) * sizeof(float))
      ->write_batch_size(kLevelsPerWrite)
      ->disable_write_page_index();  // With an index, no row would span two pages.
  if (!recipe.has_dictionary()) properties.disable_dictionary();
  if (recipe.has_new_pages()) properties.data_page_version(parquet::ParquetDataPageVersion::V2);
  const auto out = *arrow::io::BufferOutputStream::Create();
  const auto file = parquet::ParquetFileWriter::Open(
      out, std::static_pointer_cast<GroupNode>(GroupNode::Make("", Repetition::REQUIRED, {list})),
      properties.build());
  static_cast<parquet::FloatWriter*>(file->AppendRowGroup()->NextColumn())
      ->WriteBatch(column.definitions.size(), column.definitions.data(), column.repetitions.data(),
                   column.values.data());
  file->Close();
  return (*out->Finish())->ToString();
}

// Returns no lists if the column is left to the library.
absl::StatusOr<arrow::ArrayVector> Read(const Recipe& recipe, const std::string& file,
                                        const parquet::FileMetaData& footer) {
  static ThreadPool pool(1);
  ASSIGN_OR_RETURN(const Input input, Input::Open(Part::Bytes(file, "in.parquet"), kLimit));
  ASSIGN_OR_RETURN(const auto bytes, input.OpenFile());
  const auto open = [&]() -> absl::StatusOr<std::unique_ptr<arrow::RecordBatchReader>> {
    return ReadFloatLists(input, {"x", arrow::list(arrow::float32())},
                          ColumnPages(input, bytes, footer, 0, 0), recipe.batch_rows + 1, pool);
  };
  ASSIGN_OR_RETURN(const auto reader, Decoding(input, open));
  arrow::ArrayVector batches;
  while (reader) {
    ASSIGN_OR_RETURN(const BatchPointer batch,
                     Decoding(input, [&] { return FromArrow(reader->Next()); }));
    if (!batch) break;
    const absl::Status valid = FromArrow(batch->ValidateFull());
    Require(valid.ok(), "the lists are valid", valid);
    batches.push_back(batch->column(0));
  }
  return batches;
}

void Check(const Recipe& recipe, const Column& column) {
  std::string file = Write(recipe, column);
  const auto footer = parquet::ReadMetaData(
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(file)));
  const absl::StatusOr<arrow::ArrayVector> read = Read(recipe, file, *footer);
  const ArrayPointer expected = ListsOf(recipe, column);
  if (!read.ok()) {
    const bool is_too_long = absl::IsOutOfRange(read.status());
    Require(is_too_long || (!expected && absl::IsInvalidArgument(read.status())),
            "only levels that define no lists are refused", read.status());
  } else if (!read->empty()) {
    Require(expected != nullptr, "levels that define no lists are refused");
    Require(arrow::ChunkedArray(*read).Equals(arrow::ChunkedArray(expected)),
            "the lists are those that were written");
  }
  if (recipe.damage == 0) return;
  file[recipe.damaged_byte % file.size()] ^= recipe.damage;
  const absl::Status damaged = Read(recipe, file, *footer).status();
  Require(IsVerdict(damaged), "a refusal blames the input", damaged);
}

}  // namespace
}  // namespace ballast::io

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ballast::io::Recipe recipe;
  if (size < sizeof recipe) return 0;
  std::memcpy(&recipe, data, sizeof recipe);
  ballast::io::Check(recipe, MakeColumn(recipe, std::span(data, size).subspan(sizeof recipe)));
  return 0;
}
