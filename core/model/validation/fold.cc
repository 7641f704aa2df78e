#include "core/model/validation/fold.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "core/model/train/balance.h"
#include "core/runtime/step_runtime.h"
#include "core/svm/checks.h"

namespace ballast::model {
namespace {

EncodedExamples WithFeatures(const Examples& examples, table::Matrix features) {
  return {std::move(features), examples.row_classes, examples.targets, examples.weights,
          examples.row_labels};
}

absl::StatusOr<AppliedRemedy> ApplyRemedy(const Examples& training, const TrainingData& data,
                                          const table::FeatureEncoding& encoding,
                                          const BalanceOptions& options, uint64_t seed,
                                          Runtime& runtime) {
  ASSIGN_OR_RETURN(Balanced balanced, Balance(training, data, options, seed, runtime));
  AppliedRemedy applied = {.kept = std::move(balanced.kept),
                           .class_weights = std::move(balanced.class_weights)};
  if (!balanced.new_rows) return applied;
  ASSIGN_OR_RETURN(table::Matrix features,
                   FeaturesOf(balanced.new_rows->rows, data.columns, encoding, runtime));
  applied.new_rows = WithFeatures(*balanced.new_rows, std::move(features));
  return applied;
}

absl::Status CheckNu(const EncodedExamples& real, const AppliedRemedy& applied, int class_count,
                     double nu) {
  std::vector<double> totals(class_count);
  int32_t number = 0;
  for (const EncodedExamples* part : {&real, &applied.new_rows}) {
    for (size_t row = 0; row < part->classes.size(); ++row, ++number) {
      if (applied.kept && !std::ranges::binary_search(*applied.kept, number)) continue;
      totals[part->classes[row]] += part->weights.empty() ? 1 : part->weights[row];
    }
  }
  return svm::CheckNu(nu, totals);
}

}  // namespace

bool IsCausedByRows(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsOutOfRange(status) ||
         absl::IsFailedPrecondition(status);
}

int64_t Fold::bytes() const {
  int64_t total = training.bytes() + held_out.bytes();
  for (const auto& applied : remedies) total += applied.ok() ? applied->new_rows.bytes() : 0;
  return total;
}

absl::StatusOr<Fold> PrepareFold(const TrainingData& data, const BalanceOptions& balance,
                                 const svm::SolverOptions& solver, std::span<const Remedy> remedies,
                                 svm::Split split, Runtime& runtime) {
  const Examples& examples = data.examples;
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kRead).Report(0));
  ASSIGN_OR_RETURN(const Examples training, examples.Take(split.training, runtime.pool()));
  ASSIGN_OR_RETURN(const Examples held_out, examples.Take(split.held_out, runtime.pool()));
  Fold fold = {.held_out_rows = std::move(split.held_out)};
  ASSIGN_OR_RETURN(FittedFeatures fitted, FitFeatures(training.rows, data.columns, runtime));
  fold.training = WithFeatures(training, std::move(fitted.features));
  ASSIGN_OR_RETURN(table::Matrix features,
                   FeaturesOf(held_out.rows, data.columns, fitted.encoding, runtime));
  fold.held_out = WithFeatures(held_out, std::move(features));
  for (const Remedy& remedy : remedies) {
    StepRuntime step(runtime, {.held_bytes = training.rows.bytes() + fold.bytes()});
    absl::StatusOr<AppliedRemedy> applied = ApplyRemedy(
        training, data, fitted.encoding, WithRemedy(balance, remedy), solver.seed, step);
    if (applied.ok() && solver.type == svm::Type::kNuSvc) {
      applied->nu_status = CheckNu(fold.training, *applied, examples.classes.size(), solver.nu);
    }
    if (!IsCausedByRows(applied.status())) RETURN_IF_ERROR(applied.status());
    fold.remedies.push_back(std::move(applied));
  }
  return fold;
}

}  // namespace ballast::model
