#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "arrow/type_fwd.h"

#include "core/svm/machine.h"
#include "core/table/encoding.h"
#include "core/table/matrix.h"
#include "core/table/vocabulary.h"

namespace ballast::model {

// A trained classifier, with all that it takes to apply it to a raw table.
struct Model {
  // The names of the training table's columns, which the indices below refer to.
  std::vector<std::string> columns;
  // False if that table had no header, so that the names are made up.
  bool named_columns = true;

  int label = 0;
  // One that PredictionType returns.
  std::shared_ptr<arrow::DataType> label_type;
  table::Vocabulary classes;  // In the machine's order.

  table::Encoding encoding;
  svm::Machine machine;
  // Encoded: a one-hot column for each category, then the numbers.
  table::Matrix support_vectors;
};

// InvalidArgument, saying what is wrong, unless the parts fit together and every number is finite.
absl::Status Validate(const Model& model);

// Whether the table has a header, rather than the names column_1, column_2 and so on.
bool HasNamedColumns(const arrow::Schema& schema);

}  // namespace ballast::model
