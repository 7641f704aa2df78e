#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "arrow/type_fwd.h"

#include "core/io/expected_table.h"
#include "core/svm/machine.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/features/matrix.h"
#include "core/table/vocabulary.h"

namespace ballast::model {

// A trained machine, with all that it takes to apply it to a raw table.
struct Model {
  bool precomputed() const { return machine.kernel.kind == svm::KernelKind::kPrecomputed; }
  // A classifier that was shown one class. It has no support vectors and no decision values.
  bool constant() const { return svm::IsClassifier(machine.type) && classes.size() == 1; }

  // The names of the training table's columns, which the indices below refer to.
  std::vector<std::string> columns;
  // False if that table had no header, so that the names are made up.
  bool named_columns = true;
  // Whether it came from LIBSVM's format, which states no columns. Its one numeric column then
  // stands for whatever numbers a table has.
  bool imported = false;
  // How that table was read. Its notations are those of the model's columns of numbers.
  io::ReadRecord record;

  std::optional<int> label;  // Only one class may lack it.
  // One that PredictionType returns: float64 for regression, and int64 for one class.
  std::shared_ptr<arrow::DataType> label_type;
  // In the machine's order. OneClassLabels() for one class, and none for regression.
  table::Vocabulary classes;
  // Whether the first of two classes was chosen as the positive one. Otherwise the model has none.
  bool first_is_positive = false;
  // Whether it predicts the likeliest class whenever probabilities are asked for, as the models of
  // format version 1 do.
  bool likeliest_with_probabilities = false;
  // Whether labels and categories match only in their own letter case and Unicode form.
  bool exact_text = false;
  // Empty, or how the training text spelled each class of a numeric type.
  std::vector<std::string> spellings;

  table::FeatureEncoding encoding;
  // If precomputed(): whether a row's feature 0 is its serial number, rather than its first value.
  bool serial_first = false;
  svm::Machine machine;
  // Encoded as OneHot does it. If precomputed(), one dense column of serial numbers.
  table::Matrix support_vectors;
  // The row of the training input that each of them is. Empty if imported.
  std::vector<int64_t> support_rows;
};

// What one class predicts: "1" inside its support, then "-1".
table::Vocabulary OneClassLabels();

// InvalidArgument, saying what is wrong, unless the parts fit together and every number is finite.
absl::Status Validate(const Model& model);

// Whether the table has a header, rather than the names column_1, column_2 and so on.
bool HasNamedColumns(const arrow::Schema& schema);

}  // namespace ballast::model
