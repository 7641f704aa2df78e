#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arff/arff_header.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/vectors.h"
#include "core/io/csv/cells.h"
#include "core/io/limits.h"
#include "core/io/text_output/cell_writer.h"
#include "core/io/text_output/column_extent.h"
#include "core/io/text_output/headers.h"
#include "core/io/text_output/line_writer.h"
#include "core/io/text_output/readable.h"

namespace ballast::io {
namespace {

using WrittenColumn = std::variant<CellWriter, VectorColumn>;

// Respells the record that ends `text`, from `start` on, without changing what it says.
void QuoteOneCell(const Syntax& syntax, size_t start, std::string& text) {
  std::vector<Cell> cells;
  if (!SplitCells(std::string_view(text).substr(start), syntax, cells).ok()) return;
  const auto bare = std::ranges::find_if(
      cells, [](const Cell& cell) { return cell.quote == '\0' && !cell.text.empty(); });
  if (bare == cells.end()) return;
  const size_t first = bare->text.data() - text.data();
  text.insert(first + bare->text.size(), 1, syntax.quote);
  text.insert(first, 1, syntax.quote);
}

// Appends the cells of `row` and their delimiters, for as long as they are bare fractions or until
// a few have been written, and returns how many. One append costs as much as spelling a cell.
int AppendFractions(std::span<const WrittenColumn> columns, int64_t row, char delimiter,
                    std::string& out) {
  constexpr int kMostCells = 32;
  char text[kMostCells * kFractionBytes];
  char* end = text;
  int count = 0;
  for (; count < std::min<int>(columns.size(), kMostCells); ++count) {
    const auto* cells = std::get_if<CellWriter>(&columns[count]);
    char* const cell_end = cells ? cells->WriteIfFraction(row, end) : nullptr;
    if (cell_end == nullptr) break;
    *cell_end = delimiter;
    end = cell_end + 1;
  }
  if (count > 0) out.append(text, end - text);
  return count;
}

// CSV, ARFF and KEEL.
class DelimitedWriter final : public LineWriter {
 public:
  DelimitedWriter(const SinkOptions& options, const TextStyle& style)
      : style_(style),
        own_columns_((options.source ? options.source->schema() : options.schema)->num_fields()) {}

  absl::Status Plan(const SinkOptions& options, bool continues) {
    const std::string_view format = FormatName(*options.format);
    for (int i = 0; i < options.schema->num_fields(); ++i) {
      const arrow::Field& field = *options.schema->field(i);
      ASSIGN_OR_RETURN(readable_.emplace_back(), ReadableColumn::Of(options, i));
      const bool can_spread = IsVector(*field.type()) && options.source && i < own_columns_;
      if (readable_[i] || can_spread || CellWriter::CanWrite(*field.type())) continue;
      return absl::InvalidArgumentError(
          absl::StrCat(format, " cannot hold column ", Quoted(field.name()), " of type ",
                       field.type()->ToString(), "; write Parquet or Arrow instead"));
    }
    ASSIGN_OR_RETURN(summaries_, Summarize(options, style_.syntax.weka && !continues));
    for (int i = 0; i < options.schema->num_fields(); ++i) {
      const bool is_vector = IsVector(*options.schema->field(i)->type());
      width_ += is_vector ? summaries_[i].end_index - summaries_[i].first_index : 1;
    }
    if (width_ > kMaxColumns) {
      return absl::InvalidArgumentError(absl::StrCat("as ", format, " the rows would have ", width_,
                                                     " columns, over the limit of ", kMaxColumns,
                                                     "; write LIBSVM text or Parquet instead"));
    }
    arrow::FieldVector fields = options.schema->fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!readable_[i]) continue;
      fields[i] = fields[i]->WithType(arrow::utf8());
      summaries_[i].values.reset();
    }
    SinkOptions written = options;
    written.schema = arrow::schema(std::move(fields));
    header_ = MakeHeader(written, style_, summaries_, continues);
    if (!continues) names_ = absl::StripSuffix(header_, style_.line_ending);
    return absl::OkStatus();
  }

  std::string Header() const override { return header_; }
  int64_t width() const override { return width_; }

  absl::Status AppendRows(const arrow::RecordBatch& rows, std::string& out) const override {
    ASSIGN_OR_RETURN(const std::vector<WrittenColumn> columns, Prepare(rows, 0));
    const char delimiter = style_.syntax.delimiter;
    // Where rows differ in them, empty cells serve only to line up added columns.
    const int trailing_cells =
        style_.is_uneven && rows.num_columns() == own_columns_ ? 0 : style_.trailing_cells;
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      const size_t start = out.size();
      for (int i = 0; i < std::ssize(columns); ++i) {
        // The last of the source's columns is left to the code below, which adds the empty cells.
        if (i + 1 < own_columns_) {
          i += AppendFractions(std::span(columns).subspan(i, own_columns_ - 1 - i), row, delimiter,
                               out);
        }
        if (const auto* cells = std::get_if<CellWriter>(&columns[i])) {
          cells->Append(row, out);
          out += delimiter;
        } else {
          AppendVector(std::get<VectorColumn>(columns[i])[row], summaries_[i], out);
        }
        for (int left = i + 1 == own_columns_ ? trailing_cells : 0; left > 0; --left) {
          AppendEmptyCell(style_.syntax, out);
          out += delimiter;
        }
      }
      if (out.size() > start) out.pop_back();
      // Readers skip a row with nothing in it, and one that repeats the header.
      if (const std::string_view line = std::string_view(out).substr(start);
          IsEmptyRecord(line, style_.syntax)) {
        out.replace(start, line.find(delimiter), "NA");
      } else if (line == names_) {
        QuoteOneCell(style_.syntax, start, out);
      }
      out += style_.line_ending;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Extender> MakeExtender(const arrow::RecordBatch& extra) const override {
    ASSIGN_OR_RETURN(std::vector<WrittenColumn> columns, Prepare(extra, own_columns_));
    return [this, columns = std::move(columns)](std::string_view record, int64_t row,
                                                std::string& out) {
      std::string_view cells = style_.syntax.weka ? WithoutComment(record) : record;
      const bool is_sparse =
          style_.syntax.weka && absl::StripLeadingAsciiWhitespace(cells).starts_with('{');
      if (is_sparse) cells = cells.substr(0, cells.rfind('}'));
      out += cells;
      if (style_.is_uneven && !is_sparse) {
        FitCells(own_columns_ + style_.trailing_cells, style_.syntax, out.size() - cells.size(),
                 out);
      }
      for (size_t i = 0; i < columns.size(); ++i) {
        if (!is_sparse || i > 0 || absl::StripAsciiWhitespace(cells) != "{") {
          out += is_sparse ? ',' : style_.syntax.delimiter;
        }
        if (is_sparse) absl::StrAppend(&out, own_columns_ + i, " ");
        std::get<CellWriter>(columns[i]).Append(row, out);
      }
      out += record.substr(cells.size());
    };
  }

 private:
  // `rows` has the output's columns from `first` on.
  absl::StatusOr<std::vector<WrittenColumn>> Prepare(const arrow::RecordBatch& rows,
                                                     int first) const {
    if (first + rows.num_columns() != style_.columns.size()) {
      return absl::InternalError("a batch does not have the columns of its output");
    }
    std::vector<WrittenColumn> columns;
    for (int i = 0; i < rows.num_columns(); ++i) {
      const auto add = [&](auto column) {
        if (!column.ok()) return Within("column " + Quoted(rows.column_name(i)), column.status());
        columns.emplace_back(*std::move(column));
        return absl::OkStatus();
      };
      std::shared_ptr<arrow::Array> array = rows.column(i);
      if (const std::optional<ReadableColumn>& readable = readable_[first + i]) {
        auto text = readable->ToText(*array);
        RETURN_IF_ERROR(Within("column " + Quoted(rows.column_name(i)), text.status()));
        array = *std::move(text);
      }
      RETURN_IF_ERROR(IsVector(*array->type())
                          ? add(VectorColumn::Create(array))
                          : add(CellWriter::Create(array, style_, style_.columns[first + i])));
    }
    return columns;
  }

  // Appends each cell and a delimiter. Cells past the end of a short or null vector are missing.
  void AppendVector(const Vector& vector, const ColumnExtent& summary, std::string& out) const {
    size_t entry = 0;
    for (int64_t index = 0; index < summary.end_index; ++index) {
      const bool is_stored = entry < vector.values.size() && vector.index(entry) == index;
      const double value = is_stored ? vector.values[entry++] : 0;
      if (index < summary.first_index) continue;
      if (index >= vector.size || std::isnan(value)) {
        if (style_.syntax.weka) out += '?';
      } else if (is_stored) {
        AppendNumber(value, out);
      } else {
        out += '0';
      }
      out += style_.syntax.delimiter;
    }
  }

  const TextStyle& style_;
  const int own_columns_;  // Those of the source.
  std::vector<ColumnExtent> summaries_;
  std::vector<std::optional<ReadableColumn>> readable_;
  int64_t width_ = 0;
  std::string header_;
  std::string names_;  // The header without its line ending, unless it is the source's.
};

}  // namespace

absl::StatusOr<std::unique_ptr<LineWriter>> MakeDelimitedWriter(const SinkOptions& options,
                                                                const TextStyle& style,
                                                                bool continues) {
  auto writer = std::make_unique<DelimitedWriter>(options, style);
  RETURN_IF_ERROR(writer->Plan(options, continues));
  return writer;
}

}  // namespace ballast::io
