#include "core/io/json_lines/json_parser.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_nested.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/json/options.h"
#include "arrow/json/reader.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/plain_types.h"
#include "core/io/files/decode_budget.h"
#include "core/io/json_lines/json_structure.h"
#include "core/io/limits.h"

namespace ballast::io {
namespace {

using SchemaPointer = std::shared_ptr<arrow::Schema>;

// Every row gets a cell for every key, also for those that it lacks. A batch of rows that lack none
// has fewer cells than this.
constexpr int64_t kBatchCells = int64_t{1} << 19;
// For what that count misses, such as one row with a long list of objects.
constexpr int64_t kBatchMemory = 512 * kMiB;

// The rows of a batch as Arrow wants them, in one text that outlives their own.
struct Lines {
  explicit Lines(std::span<const Record> rows) {
    for (const Record& row : rows) {
      absl::StrAppend(&text, row.text, "\n");
      ends.push_back(text.size());
      numbers.push_back(row.line);
    }
  }

  size_t size() const { return ends.size(); }
  std::string_view First(size_t count) const { return {text.data(), ends[count - 1]}; }

  std::string text;
  std::vector<size_t> ends;
  std::vector<int32_t> numbers;
};

// Parses the columns of `schema`, or infers all columns if that is null.
absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> ParseWithArrow(std::string_view text,
                                                                   const SchemaPointer& schema) {
  arrow::json::ReadOptions read;
  read.use_threads = false;
  read.block_size = text.size() + 1;
  arrow::json::ParseOptions parse;
  parse.explicit_schema = schema;
  if (schema) parse.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  const DecodeBudget budget(kBatchMemory);
  // Arrow reads ahead on a thread of its own, which may outlast this call.
  const auto input =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::string(text)));
  ASSIGN_OR_RETURN(const auto reader, FromArrow(arrow::json::TableReader::Make(
                                          DecodeBudget::pool(), input, read, parse)));
  ASSIGN_OR_RETURN(const auto table, FromArrow(reader->Read()));
  return FromArrow(table->CombineChunksToBatch());
}

// The fields with utf8 in place of a type, at any depth.
arrow::FieldVector WithTextFor(arrow::Type::type replaced, arrow::FieldVector fields) {
  for (auto& field : fields) {
    const arrow::Type::type id = field->type()->id();
    const arrow::FieldVector parts = WithTextFor(replaced, field->type()->fields());
    if (id == replaced) field = field->WithType(arrow::utf8());
    if (id == arrow::Type::LIST) field = field->WithType(arrow::list(parts.front()));
    if (id == arrow::Type::STRUCT) field = field->WithType(arrow::struct_(parts));
  }
  return fields;
}

// Returns whether the column holds objects, or lists of them.
bool HoldsObjects(const std::shared_ptr<arrow::Field>& field) {
  return Contains(*field->type(), arrow::Type::STRUCT);
}

// The number of fields at any depth.
int64_t CountFields(const arrow::FieldVector& fields) {
  int64_t count = fields.size();
  for (const auto& field : fields) count += CountFields(field->type()->fields());
  return count;
}

struct Inferred {
  SchemaPointer schema;
  int64_t list_elements = 0;
};

absl::StatusOr<Inferred> Infer(std::string_view text) {
  ASSIGN_OR_RETURN(const auto batch, ParseWithArrow(text, nullptr));
  // Dates stay text, as in CSV, so that they keep their spelling.
  Inferred inferred = {
      arrow::schema(WithTextFor(arrow::Type::TIMESTAMP, batch->schema()->fields()))};
  for (const auto& column : batch->columns()) {
    if (column->type_id() != arrow::Type::LIST) continue;
    inferred.list_elements += static_cast<const arrow::ListArray&>(*column).values()->length();
  }
  return inferred;
}

// The first of the rows that have the most keys.
struct FullestRow {
  int64_t keys = 0;
  std::string text;
};

class JsonParser final : public TextParser {
 public:
  const Syntax& syntax() const override { return syntax_; }
  int64_t batch_bytes() const override { return kMiB; }
  int64_t batch_rows() const override { return batch_rows_; }
  absl::StatusOr<size_t> PreambleBytes(std::string_view /*head*/) const override { return 0; }
  bool IsRow(std::string_view record) const override {
    return !absl::StripAsciiWhitespace(record).empty();
  }

  // Cuts the rows into runs of at most kBatchCells cells, or of one row, and surveys each.
  Merge Survey(std::span<const Record> rows) override {
    std::vector<Merge> merges;
    absl::flat_hash_set<std::string_view> keys;  // Those of the run.
    for (size_t count = 0; !rows.empty();) {
      CollectKeys(rows[count].text, keys);
      const bool fits = count == 0 || (count + 1) * keys.size() <= size_t{kBatchCells};
      if (fits && ++count < rows.size()) continue;
      ThrowIfCancelled();
      merges.push_back(SurveyRun(rows.first(count)));
      rows = rows.subspan(std::exchange(count, 0));
      keys.clear();
    }
    return [merges = std::move(merges)](const Place& place) {
      for (const Merge& merge : merges) {
        RETURN_IF_ERROR(CheckCancelled());
        RETURN_IF_ERROR(merge(place));
      }
      return absl::OkStatus();
    };
  }

  absl::Status Resolve(TableInfo& info, TextStyle& /*style*/) override {
    const int64_t rows = std::reduce(info.part_rows.begin(), info.part_rows.end());
    if (schema_->num_fields() == 0) {
      return absl::InvalidArgumentError("the JSON has no row with a key, so it has no columns");
    }
    if (rows == 1 && std::ranges::all_of(schema_->fields(), HoldsObjects)) {
      return absl::InvalidArgumentError(
          "the JSON is one object of nested values, not a table; write an object for each row, as "
          "pandas does with orient='records'");
    }
    // Writers such as Spark leave out the keys of missing cells, so the first row may not show
    // which column is the last.
    ASSIGN_OR_RETURN(const Inferred fullest, Infer(fullest_.text));
    ASSIGN_OR_RETURN(schema_,
                     FromArrow(arrow::UnifySchemas({fullest.schema, schema_},
                                                   arrow::Field::MergeOptions::Permissive())));
    info.schema = schema_ = arrow::schema(WithTextFor(arrow::Type::NA, schema_->fields()));
    info.values = rows * schema_->num_fields() + list_elements_;
    batch_rows_ = std::max<int64_t>(kBatchCells / CountFields(schema_->fields()), 1);
    return absl::OkStatus();
  }

  absl::StatusOr<arrow::ArrayVector> Decode(std::span<const Record> rows,
                                            const std::vector<int>& columns) const override {
    const SchemaPointer schema = Project(*schema_, columns);
    if (rows.empty()) {
      ASSIGN_OR_RETURN(const auto none, FromArrow(arrow::RecordBatch::MakeEmpty(schema)));
      return none->columns();
    }
    const auto batch = ParseWithArrow(Lines(rows).text, schema);
    if (absl::IsOutOfRange(batch.status()) || absl::IsCancelled(batch.status())) {
      return batch.status();
    }
    if (!batch.ok() || (*batch)->num_rows() != rows.size()) return ChangedError();
    return (*batch)->columns();
  }

 private:
  Merge SurveyRun(std::span<const Record> rows) {
    FullestRow fullest;
    for (const Record& row : rows) {
      const absl::StatusOr<int64_t> keys = CountKeys(row.text);
      if (!keys.ok()) {
        // A fault in an earlier row comes first, as it would if the batch had ended there.
        return [earlier = SurveyRun(rows.first(&row - rows.data())), status = keys.status(),
                at = row.line](const Place& place) {
          RETURN_IF_ERROR(earlier(place));
          return Within(place.Line(at), status);
        };
      }
      if (*keys > fullest.keys) fullest = {*keys, std::string(row.text)};
    }
    if (rows.empty()) return [](const Place& /*place*/) { return absl::OkStatus(); };
    const auto lines = std::make_shared<const Lines>(rows);
    return [this, lines, fullest = std::move(fullest),
            inferred = Infer(lines->text)](const Place& place) {
      absl::StatusOr<SchemaPointer> united = Unite(inferred);
      if (absl::IsInvalidArgument(united.status())) return FindFault(*lines, place);
      RETURN_IF_ERROR(united.status());
      schema_ = *std::move(united);
      if (fullest.keys > fullest_.keys) fullest_ = fullest;
      list_elements_ += inferred->list_elements;
      if (schema_->num_fields() <= kMaxColumns) return absl::OkStatus();
      return absl::OutOfRangeError(
          absl::StrCat("the rows have more keys than the limit of ", kMaxColumns, " columns"));
    };
  }

  // The columns of all earlier rows together with those of some more.
  absl::StatusOr<SchemaPointer> Unite(const absl::StatusOr<Inferred>& more) const {
    RETURN_IF_ERROR(more.status());
    auto united =
        arrow::UnifySchemas({schema_, more->schema}, arrow::Field::MergeOptions::Permissive());
    if (united.ok()) return *std::move(united);
    return absl::InvalidArgumentError(united.status().message());
  }

  // Arrow's errors name no line, so this looks for the fewest lines that fail.
  absl::Status FindFault(const Lines& lines, const Place& place) const {
    size_t good = 0;
    size_t bad = lines.size();
    while (bad - good > 1) {
      const size_t middle = std::midpoint(good, bad);
      (Unite(Infer(lines.First(middle))).ok() ? good : bad) = middle;
    }
    const std::string_view line = lines.First(bad).substr(good > 0 ? lines.ends[good - 1] : 0);
    return Within(place.Line(lines.numbers[good]),
                  Explain(line, good > 0 ? Unite(Infer(lines.First(good))) : schema_));
  }

  // Why one line cannot follow rows that have the `earlier` columns.
  static absl::Status Explain(std::string_view line, const absl::StatusOr<SchemaPointer>& earlier) {
    RETURN_IF_ERROR(earlier.status());
    const absl::StatusOr<Inferred> own = Infer(line);
    if (!own.ok()) {
      const std::string_view reason = own.status().message();
      return absl::InvalidArgumentError(
          absl::StrCat(Printable(reason.substr(0, reason.rfind(" in row "))), "; correct the row"));
    }
    for (const auto& field : own->schema->fields()) {
      const auto known = (*earlier)->GetFieldByName(field->name());
      if (!known || known->MergeWith(field, arrow::Field::MergeOptions::Permissive()).ok())
        continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "key ", Quoted(field->name()), " holds ", Printable(field->type()->ToString()),
          " here but ", Printable(known->type()->ToString()),
          " in earlier rows; give each key one type, and write null for a missing value"));
    }
    return absl::InvalidArgumentError("the row cannot be read together with the earlier ones");
  }

  const Syntax syntax_;
  SchemaPointer schema_ = arrow::schema(arrow::FieldVector());
  FullestRow fullest_;
  int64_t list_elements_ = 0;
  int64_t batch_rows_ = 0;
};

}  // namespace

std::unique_ptr<TextParser> MakeJsonParser() { return std::make_unique<JsonParser>(); }

}  // namespace ballast::io
