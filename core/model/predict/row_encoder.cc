#include "core/model/predict/row_encoder.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/source.h"
#include "core/model/one_hot.h"
#include "core/model/precomputed.h"
#include "core/model/predict/bad_rows.h"
#include "core/model/predict/trained_reading.h"
#include "core/table/features/extract.h"

namespace ballast::model {
namespace {

absl::Status MissingWithoutMedian(const table::MissingCells& cells, const arrow::Schema& schema) {
  return absl::InvalidArgumentError(absl::StrCat(
      "row ", cells.first_row + 1, ", column ", Quoted(schema.field(cells.column)->name()),
      " is missing, and a model in LIBSVM's format does not say how to fill it; fill in the "
      "cell, or use the model in Ballast's format"));
}

}  // namespace

RowEncoder::RowEncoder(const Model& model, const ColumnMapping& mapping)
    : model_(model), mapping_(mapping), encoding_(mapping.encoding) {
  for (const table::CategoricalColumn& column : model.encoding.categorical) {
    category_matchers_.push_back(CategoryMatcher(column, exact_text(), DecimalOf(column.column)));
  }
}

char RowEncoder::DecimalOf(std::optional<int> column) const {
  return mapping_.source->options().decimal.value_or(
      model_.record.NotationOf(column.value_or(-1)).decimal);
}

absl::StatusOr<table::Matrix> RowEncoder::Encode(const table::Rows& rows, ThreadPool& pool,
                                                 CellCountsByColumn& cells) {
  if (mapping_.any_width) {
    table::NumericColumn& vectors = encoding_.numeric.back();
    ASSIGN_OR_RETURN(vectors.width, table::VectorSize(rows, vectors.column));
    if (model_.precomputed() && mapping_.source->format() == io::Format::kLibsvm) {
      RETURN_IF_ERROR(
          CheckKernelRows(rows, vectors.column, FirstColumn(model_.support_vectors.view())));
    }
  }
  if (FeatureCount(encoding_) + mapping_.shifted > table::kMaxFeatures) {
    return table::TooManyFeatures(FeatureCount(encoding_) + mapping_.shifted);
  }
  RETURN_IF_ERROR(CheckUnits(mapping_, rows, pool));
  ASSIGN_OR_RETURN(table::Features features,
                   table::Encode(encoding_, rows, pool, category_matchers_));
  if (model_.imported && !features.missing.empty()) {
    return MissingWithoutMedian(features.missing.front(), *mapping_.schema);
  }
  CountCells(*mapping_.schema, encoding_, features, cells);
  table::Matrix matrix = OneHot(encoding_, std::move(features), pool);
  if (mapping_.shifted) return WithFirstColumn(matrix.view(), {});
  return matrix;
}

}  // namespace ballast::model
