// What one fold's machines are trained and measured on. Its medians, scaling, categories, class
// weights and new rows all come from its training rows alone.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/model/examples.h"
#include "core/model/train.h"
#include "core/model/validation/candidate.h"
#include "core/runtime/runtime.h"
#include "core/svm/folds.h"
#include "core/table/matrix.h"

namespace ballast::model {

// The buffers are those of Examples.
struct Part {
  int64_t bytes() const;

  table::Matrix features;
  Buffer<int32_t> classes;
  Buffer<double> targets;
  Buffer<double> weights;
};

// What a remedy adds to the training rows. Every C and gamma shares it.
struct Treatment {
  Part new_rows;
  std::vector<double> class_weights;
  absl::Status nu_status;  // An error if a nu-SVC cannot reach its nu on these rows.
};

struct Fold {
  int64_t bytes() const;

  Part training;
  Part held_out;
  std::vector<int32_t> held_out_rows;  // Among the examples.
  // For each remedy. An error is one that these rows cause for that remedy alone.
  std::vector<absl::StatusOr<Treatment>> treatments;
};

// Whether an error of oversampling is one that other rows might not cause.
bool BlamesRows(const absl::Status& status);

// `table` is as FitTable leaves it. Only oversampling warns, and leases a device.
absl::StatusOr<Fold> PrepareFold(const Examples& examples, const TrainResult& table,
                                 std::span<const Remedy> remedies, svm::Split split,
                                 Runtime& runtime);

}  // namespace ballast::model
