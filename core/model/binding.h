#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/model/model.h"
#include "core/table/encoding.h"

namespace ballast::model {

// Where a model's columns are in the table that it is applied to.
struct Binding {
  std::vector<int> columns;  // The table's columns to scan. The rest refers to that scan.
  std::shared_ptr<arrow::Schema> schema;
  table::Encoding encoding;
  std::optional<int> label;
};

// Finds columns by name. If either table has no header, they must instead be the training table's
// in order, with or without the label.
absl::StatusOr<Binding> Bind(const Model& model, const arrow::Schema& schema);

}  // namespace ballast::model
