// What a caller asks of training. docs/reference/models.md describes the defaults.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

#include "core/model/formats/export.h"
#include "core/resample/options.h"
#include "core/svm/train.h"
#include "core/table/features/feature_encoder.h"

namespace ballast::model {

// As in resample::Options.
struct Oversampling {
  std::string method = resample::Options().method;
  std::optional<double> ratio;
  int k = resample::Options().k;
};

// Columns are given by name or 1-based position.
struct TrainOptions {
  // Empty: by table::ChooseLabel, but one class never takes the last column for it.
  std::string label;
  std::string weight;                    // A column with each row's factor of C, or empty.
  std::vector<std::string> carry;        // Columns to leave out.
  std::vector<std::string> categorical;  // Columns to encode one-hot, whatever their type.
  std::vector<std::string> numeric;      // Features, even if they look like identifiers.
  // A column that is no feature, and whose values each stay in one fold. Empty: the identifiers.
  std::string group;
  std::string positive;  // As ChoosePositive takes it.
  // By default kStandard, but kNone for LIBSVM text, other mostly sparse rows and kernel values.
  std::optional<table::Scaling> scaling;

  // From here to `limits`, as in svm::TrainOptions. WithDefaults sets those that are left unset.
  svm::Type type = svm::Type::kCSvc;
  svm::KernelKind kernel = svm::KernelKind::kRbf;
  std::optional<double> c;
  double nu = 0.5;
  std::optional<double> epsilon;
  std::optional<double> gamma;
  int degree = 3;
  double coef0 = 0;
  std::optional<double> tolerance;
  bool probability = false;
  int folds = 0;
  uint64_t seed = 0;
  svm::Limits limits;

  // For C-SVC: multiplies each class's C by rows / (classes x its rows).
  bool balanced = false;
  // For C-SVC: further factors of C, by class as table::Classes::Find takes it.
  std::map<std::string, double> class_weights;

  // For a classifier. The encoding is still fitted on the real rows alone.
  std::optional<Oversampling> oversampling;

  // Follows LIBSVM's conventions: its defaults, its order of classes, and folds that are dealt row
  // by row. Only warns of class weights that do not apply, and of a classifier with one class.
  bool lenient = false;
  // Whether folds may be made of a table that seems to hold rows made by oversampling.
  bool allow_synthetic = false;
  // That of the file to come. If it could not hold the model, training fails before it solves.
  Format format = Format::kBallast;
};

inline bool HasClassWeights(const TrainOptions& options) {
  return options.balanced || !options.class_weights.empty();
}

// Checks what needs no data, so that a job can be refused before it is queued.
absl::Status Validate(const TrainOptions& options);

// Without the class weights, which follow from the rows. A number that is unset gets the solver's
// own default.
svm::TrainOptions SolverOptions(const TrainOptions& options);

}  // namespace ballast::model
