#include "core/model/validation/out_of_fold.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/model/validation/cross_validation.h"
#include "core/runtime/memory.h"
#include "core/runtime/step_runtime.h"
#include "core/svm/calibration/calibration.h"
#include "core/svm/predict.h"

namespace ballast::model {
namespace {

// Gathers the trials of one candidate.
class HeldOutRows {
 public:
  HeldOutRows(const Examples& examples, svm::Type type, bool calibrates)
      : examples_(examples),
        type_(type),
        predictions_(examples.rows.size() * std::max(examples.label_count(), 1), NAN) {
    if (calibrates && svm::IsClassifier(type) && examples.label_count() == 0) {
      calibration_.emplace(examples.row_classes, examples.classes.size());
    }
  }

  // Thread-safe.
  void Take(const Fold& fold, const Trial& trial) {
    const std::lock_guard lock(mutex_);
    converged_ &= trial.converged;
    if (trial.decisions.empty()) {
      status_.Update(trial.fault);
      return;
    }
    if (examples_.label_count() > 0) return TakeLabels(fold, trial);
    std::vector<bool> trained(examples_.classes.size());
    for (size_t i = 0; calibration_ && i < fold.training.classes.size(); ++i) {
      trained[fold.training.classes[i]] = true;
    }
    const size_t width = trial.decisions.size() / fold.held_out_rows.size();
    for (size_t i = 0; i < fold.held_out_rows.size(); ++i) {
      const auto decisions = std::span(trial.decisions).subspan(i * width, width);
      predictions_[fold.held_out_rows[i]] = Predict(decisions);
      if (calibration_) calibration_->Add(fold.held_out_rows[i], decisions, trained);
    }
  }

  // The rest may be called once every trial has been taken.
  absl::Status status() const { return io::Within("in a fold", status_); }
  bool converged() const { return converged_; }
  const std::vector<double>& predictions() const { return predictions_; }

  void FitProbabilities(ThreadPool& pool, svm::Machine& machine) const {
    if (calibration_) {
      calibration_->Fit(pool, machine);
      return;
    }
    if (examples_.label_count() > 0) {
      svm::FitLabelSigmoids(examples_.row_labels, predictions_, examples_.label_count(), pool,
                            machine);
      return;
    }
    std::vector<double> errors(predictions_.size());
    std::ranges::transform(examples_.targets, predictions_, errors.begin(), std::minus());
    std::erase_if(errors, [](double error) { return std::isnan(error); });
    machine.prob_a = {svm::FitErrorScale(errors)};
  }

 private:
  void TakeLabels(const Fold& fold, const Trial& trial) {
    const int64_t width = examples_.label_count();
    for (int64_t i = 0; i < std::ssize(fold.held_out_rows); ++i) {
      std::copy_n(trial.decisions.begin() + i * width, width,
                  predictions_.begin() + fold.held_out_rows[i] * width);
    }
  }

  double Predict(std::span<const double> decisions) const {
    if (svm::IsClassifier(type_)) return svm::Vote(decisions, examples_.classes.size());
    if (svm::IsRegressor(type_)) return decisions[0];
    return decisions[0] > 0 ? 1 : -1;
  }

  const Examples& examples_;
  const svm::Type type_;
  std::mutex mutex_;  // Guards the rest.
  std::vector<double> predictions_;
  std::optional<svm::PairCalibration> calibration_;
  bool converged_ = true;
  absl::Status status_;
};

// Time leaves no choice of which rows go where. `asked` is the user's number of folds, or 0.
absl::Status CheckFoldsInTime(const Splits& splits, int asked, Runtime& runtime) {
  const int64_t count = splits.list.size();
  const int64_t useful = std::ranges::count_if(splits.list, &FoldInfo::trains_on_two);
  if (useful == 0) {
    return absl::InvalidArgumentError(
        "the rows before the last period are all of one class, so no fold has two classes to train "
        "on; check the `time` column, or leave that option out");
  }
  if (count < asked) {
    runtime.Warn(absl::StrCat("the table has only ", count + 1, " instants, so there are only ",
                              count, " folds"));
  }
  if (useful < count && asked > 0) {
    runtime.Warn(absl::StrCat("the earliest rows are all of one class, so ", count - useful,
                              " of the ", count, " folds always predict that class"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<OutOfFold> PredictOutOfFold(const TrainingData& data, const FittedFeatures& fitted,
                                           const BalanceOptions& balance,
                                           const svm::SolverOptions& options, Runtime& runtime) {
  const Examples& examples = data.examples;
  const kernels::MatrixView features = fitted.features.view();
  StepRuntime step(runtime, {.held_bytes = examples.rows.bytes() + MatrixBytes(features)});
  ASSIGN_OR_RETURN(const RowGroups groups,
                   GroupRows(data, fitted.encoding, options.probability, step));
  const Candidate candidate = {.remedy = Remedy::Of(balance)};
  const svm::Workload one_fit = {
      {&features, 1}, features.rows, std::max(examples.label_count(), 1)};
  const double operations = TrainingDemand(one_fit, examples.classes.size(), options).operations;

  // The probabilities do not depend on `folds`, so they may need folds of their own.
  const bool calibrates = options.probability && options.type != svm::Type::kOneClass;
  std::vector<int> fold_counts;
  if (options.folds > 0) fold_counts.push_back(options.folds);
  if (calibrates && options.folds != svm::kProbabilityFolds)
    fold_counts.push_back(svm::kProbabilityFolds);

  OutOfFold result = {.groups = groups.causes};
  for (const int folds : fold_counts) {
    ASSIGN_OR_RETURN(
        const Splits splits,
        MakeSplits(examples, groups, {.type = options.type, .folds = folds, .seed = options.seed}));
    if (!groups.instants.empty())
      RETURN_IF_ERROR(CheckFoldsInTime(splits, folds == options.folds ? folds : 0, runtime));
    const bool for_probabilities = calibrates && folds == svm::kProbabilityFolds;
    HeldOutRows held_out(examples, options.type, for_probabilities);
    const CrossValidation validation = {.data = data,
                                        .balance = balance,
                                        .solver = options,
                                        .splits = splits,
                                        .grid = {&candidate, 1},
                                        .limits = LimitsAfter(options.limits, result.seconds),
                                        .lowers_nu = true,
                                        .operations_per_fit = operations};
    const auto take = [&](int /*split*/, const Fold& fold, const Trial& trial) {
      held_out.Take(fold, trial);
    };
    ASSIGN_OR_RETURN(const double seconds, validation.Run(step, take));
    RETURN_IF_ERROR(held_out.status());
    result.seconds += seconds;
    result.converged &= held_out.converged();
    if (folds == options.folds) result.predictions = held_out.predictions();
    if (for_probabilities) held_out.FitProbabilities(runtime.pool(), result.probabilities);
  }
  return result;
}

}  // namespace ballast::model
