// From a table to a model. docs/models.md describes the defaults.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/cell_counts.h"
#include "core/model/export.h"
#include "core/model/model.h"
#include "core/model/scores.h"
#include "core/resample/options.h"
#include "core/runtime/runtime.h"
#include "core/svm/train.h"
#include "core/table/columns.h"
#include "core/table/encoding.h"

namespace ballast::io {
class Source;
}

namespace ballast::model {

// As in resample::Options.
struct Oversampling {
  resample::Method method = resample::Method::kSmote;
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

struct TrainedClass {
  std::string name;
  int64_t rows = 0;        // Of the source.
  int64_t rows_added = 0;  // By oversampling.
  double weight = 1;       // Its factor of C.
  int64_t support_vectors = 0;
};

// What kept rows together in one fold.
struct FoldGroups {
  std::vector<std::string> columns;  // The group column, or else the identifiers that repeat.
  int64_t copies = 0;                // The rows that are copies of an earlier one.
};

struct TrainResult {
  TrainOptions options;  // With the defaults that follow from the table.
  // Also has the effective kernel (machine.kernel), each pair's rho and the label's column.
  Model model;
  std::vector<table::Role> roles;     // One for each of model.columns.
  std::vector<TrainedClass> classes;  // A classifier's, in the model's order.
  table::Scaling scaling = table::Scaling::kNone;
  int64_t rows = 0;  // Trained on: those with a label and a weight above 0.
  int64_t unlabelled = 0;
  int64_t features = 0;  // After one-hot encoding.
  CellCountsByColumn cells;
  double objective = 0;  // These five as in svm::Fit.
  double gap = 0;
  int64_t iterations = 0;
  std::vector<svm::Outcome> outcomes;
  bool converged = true;
  // With folds: of each row's prediction by the machine that did not see it.
  std::optional<Scores> validation;
  FoldGroups fold_groups;
};

// Checks what needs no data, so that a job can be refused before it is queued.
absl::Status Validate(const TrainOptions& options);

// Without the class weights, which follow from the rows. A number that is unset gets the solver's
// own default.
svm::TrainOptions SolverOptions(const TrainOptions& options);

// Checks the columns that the options name, without reading a row.
absl::Status CheckColumns(const io::Source& source, const TrainOptions& options);

// Trains on the whole source, which it holds in memory. Leases a device for the solve phase only.
absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime);

}  // namespace ballast::model
