#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/model/cell_counts.h"
#include "core/model/model.h"
#include "core/model/predict/column_mapping.h"
#include "core/table/features/matrix.h"
#include "core/table/rows.h"
#include "core/table/value_matcher.h"

namespace ballast::model {

// Turns the rows of a table into the features that a model's machine takes. It is not thread-safe.
class RowEncoder {
 public:
  // Both arguments must outlive this.
  RowEncoder(const Model& model, const ColumnMapping& mapping);

  // Takes rows that were scanned as the mapping says, and adds their missing and rare cells to
  // `cells`. With `any_width`, each matrix is as wide as its own rows need.
  absl::StatusOr<table::Matrix> Encode(const table::Rows& rows, ThreadPool& pool,
                                       CellCountsByColumn& cells);

  // Returns whether labels and categories match only as they are spelled.
  bool exact_text() const { return model_.exact_text || mapping_.source->exact_text(); }
  // Returns the decimal mark that is tried first for the values of one of the model's columns.
  char DecimalOf(std::optional<int> column) const;

 private:
  const Model& model_;
  const ColumnMapping& mapping_;
  table::FeatureEncoding encoding_;
  std::vector<table::ValueMatcher> category_matchers_;
};

}  // namespace ballast::model
