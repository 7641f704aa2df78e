#include "core/tune/fold.h"

#include <string>
#include <utility>

#include "base/status_macros.h"
#include "core/model/oversampling.h"
#include "core/model/problem.h"
#include "core/runtime/step_runtime.h"
#include "core/svm/checks.h"
#include "core/tune/grid.h"

namespace ballast::tune {
namespace {

Part PartOf(const model::Examples& examples, table::Matrix features) {
  return {std::move(features), examples.row_classes, examples.targets, examples.weights};
}

absl::StatusOr<Treatment> Treat(const model::Examples& training, const model::TrainResult& fitted,
                                const model::TrainOptions& options, Runtime& runtime) {
  Treatment treatment;
  ASSIGN_OR_RETURN(treatment.class_weights, WeighClasses(training.classes, options, runtime));
  if (!options.oversampling) return treatment;
  ASSIGN_OR_RETURN(const model::Examples made,
                   Oversample(training, options, fitted, fitted.rows, runtime));
  ASSIGN_OR_RETURN(table::Matrix features,
                   model::FeaturesOf(made.rows, fitted.model.encoding, runtime));
  treatment.new_rows = PartOf(made, std::move(features));
  return treatment;
}

// The solver would lower it without a word.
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

absl::StatusOr<Fold> PrepareFold(const model::Examples& examples, const model::TrainResult& table,
                                 const Options& options, svm::Split split, Runtime& runtime) {
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kRead).Report(0));
  ASSIGN_OR_RETURN(const model::Examples training, examples.Take(split.training, runtime.pool()));
  ASSIGN_OR_RETURN(const model::Examples held_out, examples.Take(split.held_out, runtime.pool()));
  Fold fold = {.held_out_rows = std::move(split.held_out)};
  // The whole table has had the same warnings.
  StepRuntime quiet(runtime, {.warn = [](const std::string& /*message*/) {}});
  model::TrainResult fitted = {.model = {.columns = table.model.columns},
                               .roles = table.roles,
                               .scaling = table.scaling,
                               .rows = table.rows};
  ASSIGN_OR_RETURN(table::Matrix features,
                   FitFeatures(training.rows, options.train, quiet, fitted));
  fold.training = PartOf(training, std::move(features));
  ASSIGN_OR_RETURN(features, model::FeaturesOf(held_out.rows, fitted.model.encoding, quiet));
  fold.held_out = PartOf(held_out, std::move(features));
  for (const Remedy& remedy : RemediesOf(options)) {
    StepRuntime step(runtime, {.held_bytes = training.rows.bytes() + fold.bytes()});
    absl::StatusOr<Treatment> treatment =
        Treat(training, fitted, TrainOptionsOf(options, {.remedy = remedy}), step);
    if (treatment.ok() && options.train.type == svm::Type::kNuSvc) {
      const absl::Status status =
          CheckNu(fold.training, treatment->new_rows, examples.classes.size(), options.train.nu);
      if (!status.ok()) treatment = status;
    }
    if (!BlamesRows(treatment.status())) RETURN_IF_ERROR(treatment.status());
    fold.treatments.push_back(std::move(treatment));
  }
  return fold;
}

}  // namespace ballast::tune
