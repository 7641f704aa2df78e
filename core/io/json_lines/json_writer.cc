#include "core/io/json_lines/json_writer.h"

#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_nested.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/util.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/vectors.h"
#include "core/io/encoder.h"
#include "core/io/json_lines/json_string.h"
#include "core/io/limits.h"
#include "core/io/text_output/cell_writer.h"
#include "core/io/text_output/readable.h"

namespace ballast::io {
namespace {

// Appends the value in one row of an array, which it keeps alive.
using ValueWriter = std::function<void(int64_t row, std::string& out)>;

absl::StatusOr<ValueWriter> MakeValueWriter(const ArrayPointer& array);

// Whole floats end in ".0", so that their column is not read back as integers.
template <typename T>
void AppendFloat(T value, std::string& out) {
  const size_t start = out.size();
  std::isfinite(value) ? AppendNumber(value, out) : void(out += "null");
  if (out.find_first_of(".en", start) == std::string::npos) out += ".0";
}

template <typename Array>
ValueWriter FloatWriter(const ArrayPointer& array) {
  return [floats = std::static_pointer_cast<Array>(array)](int64_t row, std::string& out) {
    AppendFloat(floats->Value(row), out);
  };
}

template <typename Array>
absl::StatusOr<ValueWriter> ListWriter(const ArrayPointer& array) {
  const auto lists = std::static_pointer_cast<Array>(array);
  ASSIGN_OR_RETURN(ValueWriter element, MakeValueWriter(lists->values()));
  return [lists, element = std::move(element)](int64_t row, std::string& out) {
    out += '[';
    for (int64_t i = 0; i < lists->value_length(row); ++i) {
      if (i > 0) out += ',';
      element(lists->value_offset(row) + i, out);
    }
    out += ']';
  };
}

absl::StatusOr<ValueWriter> VectorWriter(const ArrayPointer& array) {
  ASSIGN_OR_RETURN(VectorColumn vectors, VectorColumn::Create(array));
  for (int64_t row = 0; row < vectors.rows(); ++row) {
    if (!vectors[row].sparse || vectors[row].size <= kMaxColumns) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("a sparse vector would be a list of over ", kMaxColumns, " numbers"));
  }
  return [vectors = std::move(vectors)](int64_t row, std::string& out) {
    const Vector& vector = vectors[row];
    out += '[';
    for (int64_t index = 0, entry = 0; index < vector.size; ++index) {
      if (index > 0) out += ',';
      const bool is_stored = entry < std::ssize(vector.values) && vector.index(entry) == index;
      AppendFloat(is_stored ? vector.values[entry++] : 0.0, out);
    }
    out += ']';
  };
}

// Writes "name":value for each array, with commas between them.
absl::StatusOr<ValueWriter> MembersWriter(const arrow::FieldVector& fields,
                                          const arrow::ArrayVector& arrays) {
  std::vector<std::pair<std::string, ValueWriter>> members;
  for (size_t i = 0; i < fields.size(); ++i) {
    absl::StatusOr<ValueWriter> value = MakeValueWriter(arrays[i]);
    RETURN_IF_ERROR(
        Within("JSON Lines cannot hold column " + Quoted(fields[i]->name()), value.status()));
    members.emplace_back(absl::StrCat(i > 0 ? "," : "", JsonString(fields[i]->name()), ":"),
                         *std::move(value));
  }
  return [members = std::move(members)](int64_t row, std::string& out) {
    for (const auto& [key, value] : members) value(row, out += key);
  };
}

absl::StatusOr<ValueWriter> StructWriter(const ArrayPointer& array) {
  const auto& structs = static_cast<const arrow::StructArray&>(*array);
  ASSIGN_OR_RETURN(ValueWriter members, MembersWriter(array->type()->fields(), structs.fields()));
  return [members = std::move(members)](int64_t row, std::string& out) {
    members(row, out += '{');
    out += '}';
  };
}

// For any other type, which Arrow spells.
absl::StatusOr<ValueWriter> ScalarWriter(const ArrayPointer& array) {
  if (!CellWriter::CanWrite(*array->type())) {
    return absl::InvalidArgumentError(absl::StrCat("its type is ", array->type()->ToString(),
                                                   "; write Parquet or Arrow instead"));
  }
  const arrow::Type::type id = array->type_id();
  const bool is_bare = arrow::is_integer(id) || arrow::is_decimal(id) || id == arrow::Type::BOOL;
  ASSIGN_OR_RETURN(const ArrayPointer cast, FromArrow(arrow::compute::Cast(*array, arrow::utf8())));
  return [is_bare, texts = std::static_pointer_cast<arrow::StringArray>(cast)](int64_t row,
                                                                               std::string& out) {
    is_bare ? out += texts->GetView(row) : out += JsonString(texts->GetView(row));
  };
}

absl::StatusOr<ValueWriter> NonNullWriter(const ArrayPointer& array) {
  switch (array->type_id()) {
    case arrow::Type::DOUBLE:
      return FloatWriter<arrow::DoubleArray>(array);
    case arrow::Type::FLOAT:
    case arrow::Type::HALF_FLOAT: {
      ASSIGN_OR_RETURN(const auto floats,
                       FromArrow(arrow::compute::Cast(*array, arrow::float32())));
      return FloatWriter<arrow::FloatArray>(floats);
    }
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return ListWriter<arrow::ListArray>(array);
    case arrow::Type::LARGE_LIST:
      return ListWriter<arrow::LargeListArray>(array);
    case arrow::Type::FIXED_SIZE_LIST:
      return ListWriter<arrow::FixedSizeListArray>(array);
    case arrow::Type::STRUCT:
      return IsVector(*array->type()) ? VectorWriter(array) : StructWriter(array);
    default:
      return ScalarWriter(array);
  }
}

absl::StatusOr<ValueWriter> MakeValueWriter(const ArrayPointer& array) {
  ASSIGN_OR_RETURN(ValueWriter value, NonNullWriter(array));
  if (array->null_count() == 0) return value;
  return [array, value = std::move(value)](int64_t row, std::string& out) {
    array->IsNull(row) ? void(out += "null") : value(row, out);
  };
}

class JsonWriter final : public LineWriter {
 public:
  JsonWriter(const SinkOptions& options, const TextStyle& style)
      : fields_(options.schema->fields()), width_(ValuesPerRow(options)), style_(style) {}

  absl::Status Plan(const SinkOptions& options) {
    for (int i = 0; i < std::ssize(fields_); ++i) {
      if (options.schema->GetFieldIndex(fields_[i]->name()) < 0) {
        return absl::InvalidArgumentError(absl::StrCat("JSON Lines cannot hold two columns named ",
                                                       Quoted(fields_[i]->name()),
                                                       "; write Parquet or CSV instead"));
      }
      ASSIGN_OR_RETURN(readable_.emplace_back(), ReadableColumn::Of(options, i));
    }
    ASSIGN_OR_RETURN(const auto none, FromArrow(arrow::RecordBatch::MakeEmpty(options.schema)));
    return Prepare(*none).status();
  }

  std::string Header() const override { return ""; }
  int64_t width() const override { return width_; }

  absl::Status AppendRows(const arrow::RecordBatch& rows, std::string& out) const override {
    ASSIGN_OR_RETURN(const ValueWriter members, Prepare(rows));
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      members(row, out += '{');
      absl::StrAppend(&out, "}", style_.line_ending);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Extender> MakeExtender(const arrow::RecordBatch& extra) const override {
    ASSIGN_OR_RETURN(ValueWriter members, Prepare(extra));
    return [members = std::move(members)](std::string_view record, int64_t row, std::string& out) {
      const std::string_view open = record.substr(0, record.rfind('}'));
      absl::StrAppend(&out, open, absl::StripAsciiWhitespace(open) == "{" ? "" : ",");
      members(row, out);
      out += record.substr(open.size());
    };
  }

 private:
  // `rows` has the last columns of the output, or all of them.
  absl::StatusOr<ValueWriter> Prepare(const arrow::RecordBatch& rows) const {
    const size_t first = fields_.size() - rows.num_columns();
    arrow::ArrayVector arrays = rows.columns();
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (const std::optional<ReadableColumn>& readable = readable_[first + i]) {
        ASSIGN_OR_RETURN(arrays[i], readable->ToText(*arrays[i]));
      }
    }
    return MembersWriter({fields_.begin() + first, fields_.end()}, arrays);
  }

  const arrow::FieldVector fields_;
  const int64_t width_;
  const TextStyle& style_;
  std::vector<std::optional<ReadableColumn>> readable_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LineWriter>> MakeJsonWriter(const SinkOptions& options,
                                                           const TextStyle& style,
                                                           bool /*continues*/) {
  auto writer = std::make_unique<JsonWriter>(options, style);
  RETURN_IF_ERROR(writer->Plan(options));
  return writer;
}

}  // namespace ballast::io
