// From a table to a model. docs/models.md describes the defaults.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/export.h"
#include "core/model/model.h"
#include "core/model/scores.h"
#include "core/oversample/options.h"
#include "core/runtime/runtime.h"
#include "core/svm/train.h"
#include "core/table/columns.h"
#include "core/table/encoding.h"

namespace ballast::io {
class Source;
}

namespace ballast::model {

// As in oversample::Options.
struct Oversampling {
  oversample::Method method = oversample::Method::kSmote;
  std::optional<double> ratio;
  int k = oversample::Options().k;
};

// Columns are given by name or 1-based position.
struct TrainOptions {
  // Empty: by table::ChooseLabel, but one class never takes the last column for it.
  std::string label;
  std::string weight;                    // A column with each row's factor of C, or empty.
  std::vector<std::string> carry;        // Columns to leave out.
  std::vector<std::string> categorical;  // Columns to encode one-hot, whatever their type.
  std::vector<std::string> numeric;      // Features, even if they look like identifiers.
  // By default kStandard, but kNone for LIBSVM text, other mostly sparse rows and kernel values.
  std::optional<table::Scaling> scaling;

  // From here to `limits`, as in svm::TrainOptions.
  svm::Type type = svm::Type::kCSvc;
  svm::KernelKind kernel = svm::KernelKind::kRbf;
  double c = 1;
  double nu = 0.5;
  double epsilon = 0.1;
  std::optional<double> gamma;  // By default 1 over the number of features.
  int degree = 3;
  double coef0 = 0;
  double tolerance = 1e-3;
  bool probability = false;
  int folds = 0;
  uint64_t seed = 0;
  svm::Limits limits;

  // For C-SVC: multiplies each class's C by rows / (classes x its rows).
  bool balanced = false;
  // For C-SVC: further factors of C, by class as table::Classes::Find takes it.
  std::map<std::string, double> class_weights;

  // For a classifier without folds. The encoding is still fitted on the real rows alone.
  std::optional<Oversampling> oversampling;

  // Only warns, as LIBSVM does, of class weights that do not apply, and of a classifier with one
  // class. Otherwise these are errors.
  bool lenient = false;
  // That of the file to come. If it could not hold the model, training fails before it solves.
  Format format = Format::kBallast;
};

inline bool HasClassWeights(const TrainOptions& options) {
  return options.balanced || !options.class_weights.empty();
}

struct TrainedClass {
  std::string name;
  int64_t rows = 0;        // Of the source.
  int64_t rows_added = 0;  // By oversampling.
  double weight = 1;       // Its factor of C.
  int64_t support_vectors = 0;
};

struct TrainResult {
  // Also has the effective kernel (machine.kernel), each pair's rho and the label's column.
  Model model;
  std::vector<table::Role> roles;     // One for each of model.columns.
  std::vector<TrainedClass> classes;  // A classifier's, in the model's order.
  table::Scaling scaling = table::Scaling::kNone;
  int64_t rows = 0;      // Trained on: those with a label and a weight above 0.
  int64_t features = 0;  // After one-hot encoding.
  double objective = 0;  // These five as in svm::Fit.
  double gap = 0;
  int64_t iterations = 0;
  std::vector<svm::Outcome> outcomes;
  bool converged = true;
  // With folds: of each row's prediction by the machine that did not see it.
  std::optional<Scores> validation;
};

// Checks what needs no data, so that a job can be refused before it is queued.
absl::Status Validate(const TrainOptions& options);

// Without the class weights, which follow from the rows.
svm::TrainOptions SolverOptions(const TrainOptions& options, double default_gamma);

// Checks the columns that the options name, without reading a row.
absl::Status CheckColumns(const io::Source& source, const TrainOptions& options);

// Trains on the whole source, which it holds in memory. Leases a device for the solve phase only.
absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime);

}  // namespace ballast::model
