#include "core/explain/result_table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/builder_binary.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/buffer.h"
#include "arrow/chunked_array.h"
#include "arrow/compute/api_vector.h"
#include "arrow/datum.h"
#include "arrow/table.h"
#include "arrow/util/byte_size.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/explain/cell_texts.h"
#include "core/io/arrow_status.h"
#include "core/io/long_rows.h"
#include "core/model/predict/kept_columns.h"
#include "core/model/predict/prediction_file.h"
#include "core/table/columns.h"

namespace ballast::explain {
namespace {

using Chunks = std::shared_ptr<arrow::ChunkedArray>;

// A reason is held as a string, and then in its column.
constexpr double kBytesPerReason = 192;

std::vector<std::string> OwnNames(const RawColumns& columns, bool has_own_means,
                                  const Options& options) {
  std::vector<std::string> names;
  if (options.top) names.emplace_back("row");
  names.emplace_back("score");
  if (has_own_means) names.emplace_back("mean_score");
  for (int i = 1; i <= options.reasons; ++i) names.push_back(absl::StrCat("reason_", i));
  for (const RawColumn& column : columns.list()) names.push_back("contribution_" + column.name);
  return names;
}

absl::Status CheckDistinct(std::vector<std::string> names) {
  std::ranges::sort(names);
  const auto twice = std::ranges::adjacent_find(names);
  if (twice == names.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the result would have two columns called ", Quoted(*twice),
                   "; rename one of the model's columns, and train it again"));
}

template <typename Array, typename T>
Chunks ColumnOf(std::vector<T> values) {
  const int64_t size = values.size();
  return std::make_shared<arrow::ChunkedArray>(
      std::make_shared<Array>(size, arrow::Buffer::FromVector(std::move(values))));
}

// Empty texts become nulls. The chunks keep each one's text far below Arrow's limit of 2 GiB.
absl::StatusOr<Chunks> TextColumn(const std::vector<std::string>& texts) {
  constexpr size_t kChunkRows = 1 << 16;
  arrow::ArrayVector chunks;
  arrow::StringBuilder builder;
  for (size_t i = 0; i < texts.size(); ++i) {
    RETURN_IF_ERROR(
        io::FromArrow(texts[i].empty() ? builder.AppendNull() : builder.Append(texts[i])));
    if ((i + 1) % kChunkRows != 0 && i + 1 < texts.size()) continue;
    ASSIGN_OR_RETURN(chunks.emplace_back(), io::FromArrow(builder.Finish()));
  }
  return std::make_shared<arrow::ChunkedArray>(std::move(chunks), arrow::utf8());
}

absl::Status TakeFromEach(const arrow::Datum& indices, std::span<Chunks> columns) {
  for (Chunks& column : columns) {
    RETURN_IF_ERROR(CheckCancelled());
    ASSIGN_OR_RETURN(const arrow::Datum taken,
                     io::FromArrow(arrow::compute::Take(column, indices)));
    column = taken.chunked_array();
  }
  return absl::OkStatus();
}

// Makes columns of the good rows into columns of all the source's rows.
absl::Status InsertNullRows(const FeatureScan& scan, std::span<Chunks> columns) {
  arrow::Int64Builder builder;
  for (int64_t row = 0, good = 0; row < scan.mapping().source->rows(); ++row) {
    const bool is_good = scan.SourceRow(good) == row;
    RETURN_IF_ERROR(io::FromArrow(is_good ? builder.Append(good++) : builder.AppendNull()));
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<arrow::Array> indices, io::FromArrow(builder.Finish()));
  return TakeFromEach(indices, columns);
}

}  // namespace

absl::StatusOr<ResultTable> ResultTable::Create(const model::Model& model, const io::Source& source,
                                                const arrow::Table& predictions,
                                                const RawColumns& columns, bool has_own_means,
                                                const Options& options, Runtime& runtime) {
  const std::vector<std::string> own = OwnNames(columns, has_own_means, options);
  RETURN_IF_ERROR(CheckDistinct(own));
  arrow::FieldVector fields = predictions.fields();
  std::vector<Chunks> arrays = predictions.columns();
  const auto placeholder =
      std::make_shared<arrow::ChunkedArray>(std::make_shared<arrow::NullArray>(source.rows()));
  for (const std::string& name : own) {
    fields.push_back(arrow::field(name, arrow::null()));
    arrays.push_back(placeholder);
  }
  // Like any table with reasons, it cannot be written as LIBSVM text.
  const auto schema =
      arrow::schema(std::move(fields), model::OutputMetadata(model, {.null_for_bad_rows = true}));
  ASSIGN_OR_RETURN(const std::vector<int> kept,
                   model::FindKeptColumns(source, options.keep, schema->field_names()));
  ResultTable result;
  ASSIGN_OR_RETURN(
      result.all_rows_,
      model::WithKeptColumns(arrow::Table::Make(schema, std::move(arrays), source.rows()), source,
                             kept, runtime));
  result.first_own_ = std::ssize(kept) + predictions.num_columns();
  result.own_columns_ = own.size();
  result.reasons_ = options.reasons;
  result.is_ranked_ = options.top.has_value();
  result.has_own_means_ = has_own_means;
  return result;
}

double ResultTable::BytesFor(int64_t rows) const {
  // A column may be copied once, as it is put together.
  return 2.0 * arrow::util::TotalBufferSize(*all_rows_) +
         rows * (sizeof(double) * (own_columns_ + 4.0) + kBytesPerReason * reasons_) +
         1.0 * io::kWriterBytesPerColumn * all_rows_->num_columns();
}

absl::Status ResultTable::NameExamples(std::vector<Example>& examples,
                                       const FeatureScan& scan) const {
  if (model::CountKeptColumns(*all_rows_) == 0) return absl::OkStatus();
  const std::shared_ptr<arrow::Table> written =
      model::WrittenColumns(*all_rows_, /*as_spelled=*/true);
  if (table::IsNested(*written->field(0)->type())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto names, io::FromArrow(written->SelectColumns({0})));
  for (Example& example : examples) {
    table::Block block;
    ASSIGN_OR_RETURN(
        block.batch,
        io::FromArrow(names->Slice(scan.SourceRow(example.row), 1)->CombineChunksToBatch()));
    ASSIGN_OR_RETURN(const auto text, CellTexts(block).At(0, {}));
    example.name = DescribeCell(names->field(0)->name(), text);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<arrow::Table>> ResultTable::Finish(std::span<const int64_t> rows,
                                                                  const FeatureScan& scan,
                                                                  const Survey& survey,
                                                                  ExplainedRows& explained) const {
  std::vector<int64_t> numbers;
  std::vector<double> scores;
  std::vector<double> means;
  for (const int64_t row : rows) {
    scores.push_back(survey.scores[row]);
    if (is_ranked_) numbers.push_back(scan.SourceRow(row));
    if (has_own_means_) means.push_back(survey.mean_scores[survey.choice.Of(row)]);
  }
  std::vector<Chunks> arrays = all_rows_->columns();
  std::vector<Chunks> own;
  if (is_ranked_) {
    const arrow::Datum indices = ColumnOf<arrow::Int64Array>(numbers)->chunk(0);
    RETURN_IF_ERROR(TakeFromEach(indices, std::span(arrays).first(first_own_)));
    RETURN_IF_ERROR(TakeFromEach(indices, std::span(arrays).subspan(first_own_ + own_columns_)));
    for (int64_t& number : numbers) ++number;
    own.push_back(ColumnOf<arrow::Int64Array>(std::move(numbers)));
  }
  own.push_back(ColumnOf<arrow::DoubleArray>(std::move(scores)));
  if (has_own_means_) own.push_back(ColumnOf<arrow::DoubleArray>(std::move(means)));
  for (std::vector<std::string>& reasons : explained.reasons) {
    ASSIGN_OR_RETURN(own.emplace_back(), TextColumn(std::exchange(reasons, {})));
  }
  for (std::vector<double>& contributions : explained.contributions) {
    own.push_back(ColumnOf<arrow::DoubleArray>(std::move(contributions)));
  }
  if (!is_ranked_ && scan.rows() < all_rows_->num_rows()) {
    RETURN_IF_ERROR(InsertNullRows(scan, own));
  }

  arrow::FieldVector fields = all_rows_->fields();
  for (int i = 0; i < own_columns_; ++i) {
    arrays[first_own_ + i] = own[i];
    fields[first_own_ + i] = fields[first_own_ + i]->WithType(own[i]->type());
  }
  RETURN_IF_ERROR(NameExamples(explained.examples, scan));
  return arrow::Table::Make(arrow::schema(std::move(fields), all_rows_->schema()->metadata()),
                            std::move(arrays));
}

}  // namespace ballast::explain
