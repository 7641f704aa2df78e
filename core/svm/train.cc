#include "core/svm/train.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/calibration/calibration.h"
#include "core/svm/calibration/probability.h"
#include "core/svm/checks.h"
#include "core/svm/folds.h"
#include "core/svm/one_vs_one.h"
#include "core/svm/predict.h"
#include "core/svm/solver.h"

namespace ballast::svm {
namespace {

// Bounds the host's memory when there are very many folds.
constexpr int64_t kMostBytesAtOnce = 512 * kMiB;
// What fitting holds for each variable, and for each pair of classes.
constexpr int64_t kBytesPerVariable = 40;
constexpr int64_t kBytesPerPair = 160;

// The machine on all rows, or that of a validation fold.
struct MachineRows {
  Split rows;
  std::vector<Split> inner;  // The folds that its probabilities are fitted to.
};

// What Fit::validation holds for a row.
double ValidationValue(const Machine& machine, std::span<const double> decisions) {
  if (IsRegressor(machine.type)) return decisions[0];
  if (machine.type == Type::kOneClass) return decisions[0] > 0 ? 1 : -1;
  if (!machine.has_probabilities()) return Vote(decisions, machine.class_count());
  std::vector<double> probabilities(machine.class_count());
  Probabilities(machine, decisions, probabilities);
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

absl::Status FaintMargin(double nu) {
  return absl::FailedPreconditionError(absl::StrFormat(
      "at nu = %g the margin between two classes is within the solver's gap, so the model would be "
      "noise: raise nu, or lower the tolerance",
      nu));
}

class Trainer {
 public:
  Trainer(kernels::Context& context, const TrainingRows& examples, const SolverOptions& options)
      : examples_(examples),
        options_(options),
        solver_(MakeSolver(context,
                           {.work = {.parts = {&examples.rows, 1}, .rows_each = examples.rows.rows},
                            .class_count = examples.class_count,
                            .options = options})),
        validation_(options.folds > 0 ? examples.rows.rows : 0) {}

  absl::StatusOr<Fit> Run() && {
    // The rows of weight 0 are validated by the whole machine, which has not seen them either.
    Split whole;
    RETURN_IF_ERROR(options_.progress.Report(0));
    whole.training.resize(examples_.rows.rows);
    std::iota(whole.training.begin(), whole.training.end(), 0);
    if (!examples_.weights.empty()) {
      const auto is_left_out = [&](int32_t row) { return examples_.weights[row] == 0; };
      std::ranges::copy_if(whole.training, std::back_inserter(whole.held_out), is_left_out);
      std::erase_if(whole.training, is_left_out);
    }
    const Folds folds(whole.training, strata(), options_.folds, options_.seed);
    const int at_once = MachinesAtOnce();
    const int count = 1 + folds.count();
    for (int first = 0; first < count; first += at_once) {
      const int end = std::min(count, first + at_once);
      std::vector<MachineRows> machines(end - first);
      pool().ForRanges(machines.size(), 1, [&](int64_t i, int64_t /*end*/) {
        machines[i] = first + i == 0 ? Prepare(whole, true) : Prepare(folds[first + i - 1], false);
      });
      RETURN_IF_ERROR(
          Make(machines, options_.progress.Part(1.0 * first / count, 1.0 * end / count)));
    }
    result_->converged = converged_;
    result_->validation = std::move(validation_);
    RETURN_IF_ERROR(options_.progress.Report(1));
    return *std::move(result_);
  }

 private:
  ThreadPool& pool() const { return solver_->context().pool(); }
  std::span<const int32_t> strata() const {
    return IsClassifier(options_.type) ? examples_.classes : std::span<const int32_t>();
  }

  int MachinesAtOnce() const {
    const int64_t classes = IsClassifier(options_.type) ? std::max(examples_.class_count, 2) : 2;
    const int64_t machine = examples_.rows.rows * (classes - 1) * kBytesPerVariable +
                            PairCount(classes) * kBytesPerPair;
    return CeilDiv(kMostBytesAtOnce, machine * (options_.probability ? 1 + kProbabilityFolds : 1));
  }

  // Of a fold's machines, only a classifier predicts with its probabilities.
  MachineRows Prepare(Split rows, bool whole) const {
    MachineRows split_rows = {.rows = std::move(rows)};
    const Type type = options_.type;
    if (options_.probability && (IsClassifier(type) || (whole && IsRegressor(type)))) {
      const Folds inner(split_rows.rows.training, strata(), kProbabilityFolds, options_.seed + 1);
      split_rows.inner.resize(inner.count());
      pool().ForRanges(inner.count(), 1, [&](int64_t fold, int64_t /*end*/) {
        split_rows.inner[fold] = inner[fold];
      });
    }
    return split_rows;
  }

  absl::Status Make(std::span<const MachineRows> machines, const Progress& progress) {
    std::vector<MachineSpec> specs;
    for (const MachineRows& split_rows : machines) {
      specs.push_back({&options_, split_rows.rows.training});
      for (const Split& split : split_rows.inner) specs.push_back({&options_, split.training});
    }
    const bool will_decide = options_.probability || options_.folds > 0;
    ASSIGN_OR_RETURN(std::vector<Fit> fits,
                     FitMachines(*solver_, examples_, specs, will_decide, progress));
    converged_ &= std::ranges::all_of(fits, &Fit::converged);
    afterwards_ = progress.Part(1, 1);
    std::span<Fit> rest = fits;
    for (const MachineRows& split_rows : machines) {
      Fit& fit = rest.front();
      const std::span<const Fit> inner = rest.subspan(1, split_rows.inner.size());
      rest = rest.subspan(1 + inner.size());
      if (!inner.empty()) {
        RETURN_IF_ERROR(IsClassifier(options_.type) ? FitSigmoids(split_rows, inner, fit.machine)
                                                    : FitErrors(split_rows, inner, fit.machine));
      }
      if (options_.folds > 0) RETURN_IF_ERROR(Validate(fit, split_rows.rows.held_out));
      if (result_) continue;
      if (options_.probability && options_.type == Type::kOneClass) {
        RETURN_IF_ERROR(FitMarks(split_rows.rows.training, fit));
      }
      if (fit.faint_margin && !options_.limits.keep_unconverged) return FaintMargin(options_.nu);
      result_ = std::move(fit);
    }
    return absl::OkStatus();
  }

  // Calls `use(row, decisions)`, by row number.
  template <typename Use>
  absl::Status Decide(const Fit& fit, std::span<const int32_t> rows, const Use& use) {
    return solver_->Decide(
        fit, rows, afterwards_,
        [&](int64_t i, std::span<const double> decisions) { use(rows[i], decisions); });
  }

  absl::Status Validate(const Fit& fit, std::span<const int32_t> rows) {
    return Decide(fit, rows, [&](int32_t row, std::span<const double> decisions) {
      validation_[row] = ValidationValue(fit.machine, decisions);
    });
  }

  absl::Status FitSigmoids(const MachineRows& split_rows, std::span<const Fit> inner,
                           Machine& machine) {
    PairCalibration calibration(examples_.classes, examples_.class_count);
    for (size_t fold = 0; fold < inner.size(); ++fold) {
      const Split& rows = split_rows.inner[fold];
      const auto trained = ClassesAmong(rows.training, examples_.classes, examples_.class_count);
      const auto add = [&](int32_t row, std::span<const double> decisions) {
        calibration.Add(row, decisions, trained);
      };
      RETURN_IF_ERROR(Decide(inner[fold], rows.held_out, add));
    }
    calibration.Fit(pool(), machine);
    return absl::OkStatus();
  }

  absl::Status FitErrors(const MachineRows& split_rows, std::span<const Fit> inner,
                         Machine& machine) {
    std::vector<double> by_row(examples_.rows.rows);
    const auto keep = [&](int32_t row, std::span<const double> estimate) {
      by_row[row] = examples_.targets[row] - estimate[0];
    };
    for (size_t fold = 0; fold < inner.size(); ++fold) {
      RETURN_IF_ERROR(Decide(inner[fold], split_rows.inner[fold].held_out, keep));
    }
    std::vector<double> errors(split_rows.rows.training.size());
    std::ranges::transform(split_rows.rows.training, errors.begin(),
                           [&](int32_t row) { return by_row[row]; });
    machine.prob_a = {FitErrorScale(errors)};
    return absl::OkStatus();
  }

  absl::Status FitMarks(std::span<const int32_t> rows, Fit& fit) {
    std::vector<double> decisions(rows.size());
    RETURN_IF_ERROR(
        solver_->Decide(fit, rows, afterwards_,
                        [&](int64_t i, std::span<const double> own) { decisions[i] = own[0]; }));
    const double boundary = options_.tolerance * std::min(1.0, std::abs(fit.machine.rho[0]));
    fit.machine.density_marks = FitDensityMarks(std::move(decisions), boundary);
    return absl::OkStatus();
  }

  const TrainingRows& examples_;
  const SolverOptions& options_;
  const std::unique_ptr<Solver> solver_;
  Progress afterwards_;  // Stands still, but can cancel what follows the solving.
  std::optional<Fit> result_;
  std::vector<double> validation_;
  bool converged_ = true;
};

}  // namespace

absl::StatusOr<Fit> Train(kernels::Context& context, const TrainingRows& examples,
                          const SolverOptions& options) {
  RETURN_IF_ERROR(CheckTraining(examples, options));
  return Trainer(context, examples, options).Run();
}

}  // namespace ballast::svm
