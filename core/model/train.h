// From a table to a model. docs/models.md describes the defaults.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/model.h"
#include "core/runtime/runtime.h"
#include "core/table/columns.h"
#include "core/table/encoding.h"

namespace ballast::io {
class Source;
}

namespace ballast::model {

// Columns are given by name or 1-based position.
struct TrainOptions {
  std::string label;                     // Empty: by table::ChooseLabel.
  std::string weight;                    // A column with each row's factor of C, or empty.
  std::vector<std::string> carry;        // Columns to leave out.
  std::vector<std::string> categorical;  // Columns to encode one-hot, whatever their type.
  // By default kStandard, but kNone for LIBSVM text and other sparse rows.
  std::optional<table::Scaling> scaling;

  svm::KernelKind kernel = svm::KernelKind::kRbf;
  double c = 1;
  std::optional<double> gamma;  // By default 1 over the number of features.
  int degree = 3;
  double coef0 = 0;
  double tolerance = 1e-3;

  // Multiplies each class's C by rows / (classes x its rows).
  bool balanced = false;
  // Further factors of C, by class as table::Classes::Find takes it.
  std::map<std::string, double> class_weights;
};

struct TrainedClass {
  std::string name;
  int64_t rows = 0;
  double weight = 1;  // Its factor of C.
  int64_t support_vectors = 0;
};

struct TrainResult {
  // Also has the effective kernel (machine.kernel), each pair's rho and the label's column.
  Model model;
  std::vector<table::Role> roles;     // One for each of model.columns.
  std::vector<TrainedClass> classes;  // In the model's order.
  table::Scaling scaling = table::Scaling::kNone;
  int64_t rows = 0;      // Trained on: those with a label and a weight above 0.
  int64_t features = 0;  // After one-hot encoding.
  double objective = 0;  // These three as in svm::Fit.
  double gap = 0;
  int64_t iterations = 0;
};

// Checks what needs no data, so that a job can be refused before it is queued.
absl::Status Validate(const TrainOptions& options);

// Trains a C-SVC on the whole source, which it holds in memory. Leases a device for the solve phase
// only.
absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime);

}  // namespace ballast::model
