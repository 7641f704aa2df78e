// This trains a model on a table. Train() calls the steps in order, and each has a file here:
//
//   options.h        checks what the caller asked for.
//   training_data.h  reads the table, and settles its label and the roles of its columns.
//   features.h       fits the encoder, and makes the matrix of features.
//   defaults.h       fills in the options that follow from those features.
//   balance.h        resamples the rows, and weighs the classes.
//
// core/svm then solves, and the folds of ../validation calibrate the probabilities. Each fold goes
// through features.h and balance.h again, with its own rows. core/tune uses the same steps.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/cell_counts.h"
#include "core/model/model.h"
#include "core/model/scores.h"
#include "core/model/train/options.h"
#include "core/model/validation/groups.h"
#include "core/runtime/runtime.h"
#include "core/svm/train.h"
#include "core/table/columns.h"

namespace ballast::io {
class Source;
}

namespace ballast::model {

struct TrainedClass {
  std::string name;
  int64_t rows = 0;          // This counts the rows of the source.
  int64_t rows_added = 0;    // This counts the rows that oversampling made.
  int64_t rows_removed = 0;  // This counts the rows, real or new, that undersampling left out.
  double weight = 1;         // This is the class's factor of C.
  int64_t support_vectors = 0;
};

struct TrainResult {
  svm::SolverOptions solver;  // These include the defaults that follow from the table.
  // The model also has the effective kernel (machine.kernel), each pair's rho and the label's
  // column.
  Model model;
  std::vector<table::Role> roles;     // There is one for each of model.columns.
  std::vector<TrainedClass> classes;  // These are a classifier's classes or labels, in its order.
  table::Scaling scaling = table::Scaling::kNone;
  // This counts the rows that were trained on, which have a label and a weight above 0.
  int64_t rows = 0;
  int64_t unlabelled = 0;
  int64_t rows_added = 0;  // These two are as in TrainedClass, for all the rows.
  int64_t rows_removed = 0;
  int64_t features = 0;  // This counts the features after one-hot encoding.
  CellCountsByColumn cells;
  // This counts the rows with a coefficient. A linear model holds its weights in their place.
  int64_t support_vectors = 0;
  double objective = 0;  // These five are as in svm::Fit.
  double gap = 0;
  int64_t iterations = 0;
  std::vector<svm::Outcome> outcomes;
  bool converged = true;
  // With folds, this scores each row's prediction by the machine that did not see it.
  std::optional<Scores> validation;
  FoldGroups fold_groups;
};

// Trains on the whole source, which it holds in memory. Leases a device for the solve phase only.
absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime);

}  // namespace ballast::model
