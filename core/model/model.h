#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "arrow/type_fwd.h"

#include "core/svm/classifier.h"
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
  // Boolean, an integer, float32, float64, a decimal or UTF-8 text.
  std::shared_ptr<arrow::DataType> label_type;
  table::Vocabulary classes;  // In the machine's order.

  table::Encoding encoding;
  svm::Machine machine;
  // Encoded: a one-hot column for each category, then the numbers.
  table::Matrix support_vectors;
};

}  // namespace ballast::model
