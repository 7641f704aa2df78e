#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_primitive.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/column_tags.h"
#include "core/io/columns/vectors.h"
#include "core/io/encoder.h"
#include "core/io/libsvm/libsvm_parser.h"
#include "core/io/text_output/cell_writer.h"
#include "core/io/text_output/line_writer.h"

namespace ballast::io {
namespace {

absl::Status CannotHold(std::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat("LIBSVM text cannot hold ", what, "; write CSV or Parquet instead"));
}

bool IsNumber(const arrow::DataType& type) {
  return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id()) ||
         type.id() == arrow::Type::BOOL;
}

// One column of numbers.
class NumberColumn {
 public:
  static absl::StatusOr<NumberColumn> Create(const arrow::RecordBatch& rows, int index) {
    NumberColumn column;
    column.is_single_ = rows.column(index)->type_id() == arrow::Type::FLOAT;
    ASSIGN_OR_RETURN(column.array_,
                     FromArrow(arrow::compute::Cast(*rows.column(index), arrow::float64(),
                                                    arrow::compute::CastOptions::Unsafe())));
    column.values_ = column.array_->data()->GetValues<double>(1);
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      if (column.array_->IsValid(row) && std::isfinite(column[row])) continue;
      return CannotHold(absl::StrCat("the missing or infinite cells of column ",
                                     Quoted(rows.column_name(index))));
    }
    return column;
  }

  double operator[](int64_t row) const { return values_[row]; }

  void Append(int64_t row, std::string& out) const {
    is_single_ ? AppendNumber<float>(values_[row], out) : AppendNumber(values_[row], out);
  }

 private:
  std::shared_ptr<arrow::Array> array_;
  const double* values_ = nullptr;
  bool is_single_ = false;
};

void AppendIndex(int64_t index, std::string& out) {
  out += ' ';
  AppendNumber(index, out);
  out += ':';
}

class LibsvmWriter final : public LineWriter {
 public:
  LibsvmWriter(const SinkOptions& options, const TextStyle& style)
      : style_(style), label_(*options.label_column), width_(ValuesPerRow(options)) {}

  absl::Status Plan(const SinkOptions& options) {
    const arrow::Schema& schema = *options.schema;
    if (const int own = (options.source ? *options.source->schema() : schema).num_fields();
        own < schema.num_fields()) {
      return CannotHold(absl::StrCat("the added column ", Quoted(schema.field(own)->name())));
    }
    for (int i = 0; i < schema.num_fields(); ++i) {
      const std::string name = Quoted(schema.field(i)->name());
      const arrow::DataType& type = *schema.field(i)->type();

      if (i == label_ && type.id() == arrow::Type::STRING &&
          HasTag(*schema.field(i), ColumnTag::kLabelSets)) {
        has_lists_ = true;
      } else if (i != label_ && IsVector(type)) {
        if (schema.num_fields() > 2) {
          return CannotHold(absl::StrCat("other features beside the vector column ", name));
        }
        vector_ = i;
      } else if (!IsNumber(type)) {
        return CannotHold(absl::StrCat("column ", name, ", which is not numeric"));
      } else if (i != label_) {
        scalars_.push_back(i);
      }
    }
    return absl::OkStatus();
  }

  std::string Header() const override { return ""; }
  int64_t width() const override { return width_; }

  absl::Status AppendRows(const arrow::RecordBatch& rows, std::string& out) const override {
    NumberColumn labels;
    if (!has_lists_) {
      ASSIGN_OR_RETURN(labels, NumberColumn::Create(rows, label_));
    }
    std::vector<NumberColumn> scalars(scalars_.size());
    for (size_t i = 0; i < scalars.size(); ++i) {
      ASSIGN_OR_RETURN(scalars[i], NumberColumn::Create(rows, scalars_[i]));
    }
    std::optional<VectorColumn> vectors;
    if (vector_) {
      ASSIGN_OR_RETURN(vectors, VectorColumn::Create(rows.column(*vector_)));
    }
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      const size_t start = out.size();
      if (has_lists_) {
        RETURN_IF_ERROR(AppendList(*rows.column(label_), row, out));
      } else {
        const std::string* spelling = style_.columns[label_].spellings.Find(labels[row]);
        spelling ? void(out += *spelling) : labels.Append(row, out);
      }
      for (size_t i = 0; i < scalars.size(); ++i) {
        if (scalars[i][row] == 0) continue;
        AppendIndex(i + 1, out);
        scalars[i].Append(row, out);
      }
      if (vectors) RETURN_IF_ERROR(AppendVector(*vectors, row, out));
      if (out.size() == start) out += " 1:0";  // A blank line would not be read as a row.
      out += style_.line_ending;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Extender> MakeExtender(const arrow::RecordBatch& /*extra*/) const override {
    return CannotHold("added columns");
  }

 private:
  static absl::Status AppendList(const arrow::Array& lists, int64_t row, std::string& out) {
    const std::string_view list =
        lists.IsNull(row) ? "" : static_cast<const arrow::StringArray&>(lists).GetView(row);
    if (!list.empty() && !IsLabelList(list)) {
      return CannotHold(absl::StrCat("the labels ", Quoted(list), ", which are not numbers"));
    }
    out += list;
    return absl::OkStatus();
  }

  static absl::Status AppendVector(const VectorColumn& vectors, int64_t row, std::string& out) {
    if (vectors.IsNull(row)) return CannotHold("a missing vector");
    const Vector& vector = vectors[row];
    for (size_t i = 0; i < vector.values.size(); ++i) {
      if (!std::isfinite(vector.values[i])) return CannotHold("missing or infinite values");
      if (vector.values[i] == 0) continue;
      AppendIndex(vector.index(i), out);
      AppendNumber(vector.values[i], out);
    }
    return absl::OkStatus();
  }

  const TextStyle& style_;
  const int label_;
  const int64_t width_;
  bool has_lists_ = false;  // The label is text that lists any number of labels.
  // The features: one vector, which keeps its indices, or scalars, which are numbered from 1.
  std::optional<int> vector_;
  std::vector<int> scalars_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LineWriter>> MakeLibsvmWriter(const SinkOptions& options,
                                                             const TextStyle& style) {
  auto writer = std::make_unique<LibsvmWriter>(options, style);
  RETURN_IF_ERROR(writer->Plan(options));
  return writer;
}

}  // namespace ballast::io
