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

// Records a threshold that is built into a decision value: rho has been raised by it.
struct Threshold {
  double value = 0;
  std::string purpose;  // What it was chosen for, such as "f1" or "precision=0.9".
};

// A model is a trained machine, with everything that is needed to apply it to a raw table.
struct Model {
  bool precomputed() const { return machine.kernel.kind == svm::KernelKind::kPrecomputed; }
  // Returns whether this is a classifier that was trained on one class. Such a model has no support
  // vectors and no decision values.
  bool constant() const { return machine.has_pairs() && classes.size() == 1; }
  // Returns whether it predicts, for each of several labels, whether a row has that label.
  bool multi_label() const { return machine.multi_label; }

  // These are the names of the training table's columns, which the indices below refer to.
  std::vector<std::string> columns;
  // This is false if that table had no header, so that the names are made up.
  bool named_columns = true;
  // If true, the model came from LIBSVM's format, which states no columns. Its one numeric column
  // then stands for whatever numbers a table has.
  bool imported = false;
  // This records how the training table was read, including the notation of each of the model's
  // columns of numbers.
  io::ReadRecord record;

  // Only a one-class model may lack a label, and a multi-label one that has `label_columns`.
  std::optional<int> label;
  // A multi-label model has one of these for each label, unless `label` lists each row's labels.
  std::vector<int> label_columns;
  // This is a type that PredictionType returns. It is float64 for regression, and int64 for a
  // one-class model.
  std::shared_ptr<arrow::DataType> label_type;
  // The classes are in the machine's order. A one-class model has OneClassLabels(), and regression
  // has none. For a multi-label model, these are the names of the labels.
  table::Vocabulary classes;
  // If true, the first of two classes is the positive one. Otherwise the model has no positive
  // class.
  bool first_is_positive = false;
  // If true, the model predicts the likeliest class whenever probabilities are asked for, as the
  // models of format version 1 do.
  bool likeliest_with_probabilities = false;
  // If true, labels and categories match only in their own letter case and Unicode form.
  bool exact_text = false;
  // This is either empty, or says how the training text spelled each class of a numeric type.
  std::vector<std::string> spellings;

  // This is empty unless tuning chose the threshold of each decision value.
  std::vector<Threshold> thresholds;

  table::FeatureEncoding encoding;
  // For a precomputed kernel, this says whether a row's feature 0 is its serial number or its first
  // value.
  bool serial_first = false;
  svm::Machine machine;
  // These are encoded as by OneHot. For a precomputed kernel, they are one dense column of serial
  // numbers.
  table::Matrix support_vectors;
  // This has each support vector's row in the training input. It is empty for an imported model.
  std::vector<int64_t> support_rows;
};

// Returns the labels that a one-class model predicts: "1" for a row inside its boundary, and then
// "-1".
table::Vocabulary OneClassLabels();

// Returns InvalidArgument, saying what is wrong, unless the parts fit together and every number is
// finite.
absl::Status Validate(const Model& model);

// Returns whether the table has a header, rather than the names column_1, column_2 and so on.
bool HasNamedColumns(const arrow::Schema& schema);

}  // namespace ballast::model
