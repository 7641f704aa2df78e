#include "core/model/validation/fold.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "core/model/oversampling.h"
#include "core/model/problem.h"
#include "core/runtime/step_runtime.h"
#include "core/svm/checks.h"

namespace ballast::model {
namespace {

Part PartOf(const Examples& examples, table::Matrix features) {
  return {std::move(features), examples.row_classes, examples.targets, examples.weights};
}

absl::StatusOr<Treatment> Treat(const Examples& training, const TrainResult& fitted,
                                const TrainOptions& options, Runtime& runtime) {
  Treatment treatment;
  table::Classes classes = training.classes;
  const auto has_rows = [](int64_t count) { return count > 0; };
  if (options.oversampling && std::ranges::count_if(classes.counts, has_rows) > 1) {
    ASSIGN_OR_RETURN(const Examples made,
                     Oversample(training, options, fitted, fitted.rows, runtime));
    ASSIGN_OR_RETURN(table::Matrix features, FeaturesOf(made.rows, fitted.model, runtime));
    treatment.new_rows = PartOf(made, std::move(features));
    for (int c = 0; c < classes.size(); ++c) classes.counts[c] += made.classes.counts[c];
  }
  ASSIGN_OR_RETURN(treatment.class_weights, WeighClasses(classes, options, runtime));
  return treatment;
}

absl::Status CheckNu(const Part& real, const Part& made, int class_count, double nu) {
  std::vector<double> totals(class_count);
  for (const Part* part : {&real, &made}) {
    for (size_t row = 0; row < part->classes.size(); ++row) {
      totals[part->classes[row]] += part->weights.empty() ? 1 : part->weights[row];
    }
  }
  return svm::CheckNu(nu, totals);
}

}  // namespace

bool BlamesRows(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsOutOfRange(status) ||
         absl::IsFailedPrecondition(status);
}

int64_t Part::bytes() const {
  const kernels::MatrixView view = features.view();
  constexpr int64_t kBytesPerRow = sizeof(int32_t) + 2 * sizeof(double) + sizeof(int64_t);
  return view.stored_values() * (view.value_bytes() + (view.sparse() ? sizeof(int32_t) : 0)) +
         view.rows * kBytesPerRow;
}

int64_t Fold::bytes() const {
  int64_t total = training.bytes() + held_out.bytes();
  for (const auto& treatment : treatments)
    total += treatment.ok() ? treatment->new_rows.bytes() : 0;
  return total;
}

absl::StatusOr<Fold> PrepareFold(const Examples& examples, const TrainResult& table,
                                 std::span<const Remedy> remedies, svm::Split split,
                                 Runtime& runtime) {
  const TrainOptions& options = table.options;
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kRead).Report(0));
  ASSIGN_OR_RETURN(const Examples training, examples.Take(split.training, runtime.pool()));
  ASSIGN_OR_RETURN(const Examples held_out, examples.Take(split.held_out, runtime.pool()));
  Fold fold = {.held_out_rows = std::move(split.held_out)};
  TrainResult fitted = {.model = {.columns = table.model.columns,
                                  .serial_first = table.model.serial_first,
                                  .machine = table.model.machine},
                        .roles = table.roles,
                        .scaling = table.scaling,
                        .rows = table.rows};
  ASSIGN_OR_RETURN(table::Matrix features, FitFeatures(training.rows, options, runtime, fitted));
  fold.training = PartOf(training, std::move(features));
  ASSIGN_OR_RETURN(features, FeaturesOf(held_out.rows, fitted.model, runtime));
  fold.held_out = PartOf(held_out, std::move(features));
  for (const Remedy& remedy : remedies) {
    StepRuntime step(runtime, {.held_bytes = training.rows.bytes() + fold.bytes()});
    absl::StatusOr<Treatment> treatment =
        Treat(training, fitted, TrainOptionsOf(options, {.remedy = remedy}), step);
    if (treatment.ok() && options.type == svm::Type::kNuSvc) {
      treatment->nu_status =
          CheckNu(fold.training, treatment->new_rows, examples.classes.size(), options.nu);
    }
    if (!BlamesRows(treatment.status())) RETURN_IF_ERROR(treatment.status());
    fold.treatments.push_back(std::move(treatment));
  }
  return fold;
}

}  // namespace ballast::model
