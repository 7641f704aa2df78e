#include "core/model/predict/kept_columns.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/builder_binary.h"
#include "arrow/chunked_array.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "arrow/util/byte_size.h"
#include "arrow/util/key_value_metadata.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/csv/cells.h"
#include "core/io/reader.h"
#include "core/io/text/style.h"
#include "core/io/text/unicode.h"
#include "core/runtime/memory.h"
#include "core/table/columns.h"
#include "core/table/rows.h"

namespace ballast::model {
namespace {

using ChunkedColumn = std::shared_ptr<arrow::ChunkedArray>;

// These are keys of the table's metadata. The first gives the number of kept columns. The second is
// followed by the index of one, and gives the index of the column that holds its spellings.
constexpr char kKeptCount[] = "ballast.kept_columns";
constexpr char kSpelledIn[] = "ballast.spelled_in ";

std::optional<int> NumberAt(const arrow::Table& table, std::string_view key) {
  const auto& legend = table.schema()->metadata();
  const int index = legend ? legend->FindKey(key) : -1;
  int number = 0;
  if (index < 0 || !absl::SimpleAtoi(legend->value(index), &number)) return std::nullopt;
  return number;
}

// Returns the cells of those columns as the records spell them, less their quotes and padding.
absl::StatusOr<arrow::ArrayVector> SpelledCells(const io::Records& records,
                                                const io::Syntax& syntax,
                                                std::span<const int> columns) {
  std::vector<arrow::StringBuilder> builders(columns.size());
  std::vector<io::Cell> cells;
  std::string scratch;
  for (const io::Record& record : records.rows) {
    RETURN_IF_ERROR(io::SplitCells(record.text, syntax, cells));
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string_view text =
          columns[i] < std::ssize(cells) ? io::Unescaped(cells[columns[i]], syntax, scratch) : "";
      RETURN_IF_ERROR(
          io::FromArrow(text.empty() ? builders[i].AppendNull() : builders[i].Append(text)));
    }
  }
  arrow::ArrayVector arrays;
  for (arrow::StringBuilder& builder : builders) {
    ASSIGN_OR_RETURN(arrays.emplace_back(), io::FromArrow(builder.Finish()));
  }
  return arrays;
}

// A model has its label and its categories read as text. Those that are plain integers, and that
// the user did not call text, get back the type that they would have had without the model.
ChunkedColumn WithOwnType(ChunkedColumn cells, const io::Source& source, int column) {
  const std::string name = io::Folded(source.schema()->field(column)->name());
  if (source.format() != io::Format::kCsv || !source.IsDeclaredText(column) ||
      std::ranges::count(source.options().text_columns, name, io::Folded) > 0) {
    return cells;
  }
  const arrow::Result<arrow::Datum> integers = arrow::compute::Cast(cells, arrow::int64());
  if (!integers.ok()) return cells;
  const arrow::Result<arrow::Datum> again = arrow::compute::Cast(*integers, arrow::utf8());
  return again.ok() && again->chunked_array()->Equals(cells) ? integers->chunked_array() : cells;
}

}  // namespace

absl::StatusOr<std::vector<int>> FindKeptColumns(const io::Source& source,
                                                 std::span<const std::string> names,
                                                 std::span<const std::string> result_names) {
  std::vector<int> columns;
  for (const std::string& given : names) {
    ASSIGN_OR_RETURN(const int column, table::FindColumn(*source.schema(), given, "`keep`"));
    const std::string& name = source.schema()->field(column)->name();
    if (std::ranges::count(columns, column) > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("`keep` lists column ", Quoted(name), " twice; list it once"));
    }
    if (std::ranges::count(result_names, name) > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("`keep` lists column ", Quoted(name),
                       ", but the result has a column of that name itself; leave it out, or "
                       "rename it in the input"));
    }
    columns.push_back(column);
  }
  return columns;
}

absl::StatusOr<std::shared_ptr<arrow::Table>> WithKeptColumns(std::shared_ptr<arrow::Table> result,
                                                              const io::Source& source,
                                                              const std::vector<int>& columns,
                                                              Runtime& runtime) {
  if (columns.empty()) return result;
  const io::TextStyle* style =
      source.format() == io::Format::kCsv ? source.info().stored_text.get() : nullptr;
  std::vector<arrow::ArrayVector> values(columns.size());
  std::vector<arrow::ArrayVector> spellings(columns.size());
  double bytes = arrow::util::TotalBufferSize(*result);
  const auto take = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    arrow::ArrayVector spelled;
    if (style != nullptr && batch.records) {
      ASSIGN_OR_RETURN(spelled, SpelledCells(*batch.records, style->syntax, columns));
    }
    return [&, data = batch.data, spelled = std::move(spelled)] {
      bytes += table::Block{.batch = data}.bytes();
      for (size_t i = 0; i < columns.size(); ++i) {
        values[i].push_back(data->column(i));
        // The columns that folders add are in no record.
        if (spelled.empty() || columns[i] >= std::ssize(style->columns)) continue;
        spellings[i].push_back(spelled[i]);
        bytes += arrow::util::TotalBufferSize(*spelled[i]);
      }
      // The output is copied as it is put together.
      return ReserveMemory(runtime, 2 * bytes, "the result and the columns that it keeps",
                           "keep fewer columns, take fewer rows at a time");
    };
  };
  RETURN_IF_ERROR(
      source.Map({.columns = columns, .progress = runtime.BeginPhase(Phase::kRead)}, take));

  const auto& own_legend = result->schema()->metadata();
  const auto legend = own_legend ? own_legend->Copy() : std::make_shared<arrow::KeyValueMetadata>();
  legend->Append(kKeptCount, absl::StrCat(columns.size()));
  arrow::FieldVector fields(columns.size());
  std::vector<ChunkedColumn> arrays(columns.size());
  fields.insert(fields.end(), result->schema()->fields().begin(), result->schema()->fields().end());
  arrays.insert(arrays.end(), result->columns().begin(), result->columns().end());
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::shared_ptr<arrow::Field>& field = source.schema()->field(columns[i]);
    arrays[i] = WithOwnType(std::make_shared<arrow::ChunkedArray>(values[i], field->type()), source,
                            columns[i]);
    fields[i] = field->WithType(arrays[i]->type());
    if (spellings[i].empty()) continue;
    auto spelled = std::make_shared<arrow::ChunkedArray>(spellings[i]);
    if (spelled->Equals(arrays[i])) continue;
    legend->Append(absl::StrCat(kSpelledIn, i), absl::StrCat(fields.size()));
    fields.push_back(arrow::field(field->name(), arrow::utf8()));
    arrays.push_back(std::move(spelled));
  }
  return arrow::Table::Make(arrow::schema(std::move(fields), legend), std::move(arrays),
                            result->num_rows());
}

int CountKeptColumns(const arrow::Table& table) { return NumberAt(table, kKeptCount).value_or(0); }

std::shared_ptr<arrow::Table> WrittenColumns(const arrow::Table& table, bool as_spelled) {
  arrow::FieldVector fields = table.fields();
  std::vector<ChunkedColumn> arrays = table.columns();
  int count = table.num_columns();
  for (int i = 0, kept = CountKeptColumns(table); i < kept; ++i) {
    const std::optional<int> spelled = NumberAt(table, absl::StrCat(kSpelledIn, i));
    if (!spelled) continue;
    --count;
    if (!as_spelled) continue;
    fields[i] = fields[*spelled];
    arrays[i] = arrays[*spelled];
  }
  fields.resize(count);
  arrays.resize(count);
  return arrow::Table::Make(arrow::schema(std::move(fields), table.schema()->metadata()),
                            std::move(arrays), table.num_rows());
}

}  // namespace ballast::model
