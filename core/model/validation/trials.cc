#include "core/model/validation/trials.h"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"

#include "base/status_macros.h"
#include "core/svm/one_vs_one.h"
#include "core/svm/solver.h"

namespace ballast::model {
namespace {

// What fitting holds for each variable, and for each pair of classes.
constexpr int64_t kBytesPerVariable = 40;
constexpr int64_t kBytesPerPair = 160;

// The parts of all the folds as one set of examples.
class StackedExamples {
 public:
  // Appends the numbers that the part's rows get to `numbers`.
  void Add(const EncodedExamples& part, std::vector<int32_t>& numbers) {
    if (part.features.rows() == 0) return;
    for (int64_t i = 0; i < part.features.rows(); ++i) numbers.push_back(rows_++);
    parts_.push_back(part.features.view());
    classes_.insert(classes_.end(), part.classes.begin(), part.classes.end());
    targets_.insert(targets_.end(), part.targets.begin(), part.targets.end());
    weights_.insert(weights_.end(), part.weights.begin(), part.weights.end());
    labels_.insert(labels_.end(), part.labels.begin(), part.labels.end());
  }

  std::span<const kernels::MatrixView> parts() const { return parts_; }
  svm::TrainingRows examples(int class_count, int label_count) const {
    return {.classes = classes_,
            .class_count = class_count,
            .weights = weights_,
            .targets = targets_,
            .label_count = label_count,
            .labels = labels_};
  }

 private:
  int32_t rows_ = 0;
  std::vector<kernels::MatrixView> parts_;
  std::vector<int32_t> classes_;
  std::vector<double> targets_;
  std::vector<double> weights_;
  std::vector<uint8_t> labels_;
};

// A fold's rows in the stack.
struct FoldRows {
  std::vector<std::vector<int32_t>> training;  // For each remedy.
  std::vector<int32_t> held_out;
};

std::vector<FoldRows> StackFolds(std::span<const Fold> folds, StackedExamples& stack) {
  std::vector<FoldRows> all;
  for (const Fold& fold : folds) {
    FoldRows& fold_rows = all.emplace_back();
    std::vector<int32_t> real;
    stack.Add(fold.training, real);
    stack.Add(fold.held_out, fold_rows.held_out);
    for (const auto& applied : fold.remedies) {
      std::vector<int32_t>& rows = fold_rows.training.emplace_back(real);
      if (!applied.ok()) continue;
      stack.Add(applied->new_rows, rows);
      if (!applied->kept) continue;
      for (size_t i = 0; i < applied->kept->size(); ++i) rows[i] = rows[(*applied->kept)[i]];
      rows.resize(applied->kept->size());
    }
  }
  return all;
}

int64_t MostTrainingRows(std::span<const Fold> folds) {
  int64_t most = 0;
  for (const Fold& fold : folds) {
    for (const auto& applied : fold.remedies) {
      const int64_t added = applied.ok() ? applied->new_rows.features.rows() : 0;
      most = std::max(most, fold.training.features.rows() + added);
    }
  }
  return most;
}

absl::Status FaultOf(const svm::Fit& fit) {
  if (!fit.converged) {
    return absl::FailedPreconditionError(
        absl::StrFormat("did not converge: the gap is %.3g", fit.gap));
  }
  return fit.faint_margin ? absl::FailedPreconditionError("a margin is within the solver's gap")
                          : absl::OkStatus();
}

// Returns the options of the linear candidates, or of the others.
svm::SolverOptions SolverOf(const Trials& trials, bool linear) {
  svm::SolverOptions solver = trials.solver;
  solver.host_bytes = std::min(solver.host_bytes, trials.host_bytes);
  if (!linear) return solver;
  solver.kernel.kind = svm::KernelKind::kLinear;
  solver.max_vectors.reset();
  return solver;
}

// Takes either the linear candidates or the others, since each kind has its own solver.
class Runner {
 public:
  Runner(const Trials& trials, bool linear, kernels::Context& context,
         const std::function<void(Trial)>& take)
      : trials_(trials),
        linear_(linear),
        options_(SolverOf(trials, linear)),
        take_(take),
        fold_rows_(StackFolds(trials.folds, stack_)),
        solver_(svm::MakeSolver(context, {.work = {stack_.parts(), MostTrainingRows(trials.folds)},
                                          .class_count = trials.class_count,
                                          .options = options_})) {}

  absl::Status Run(const Progress& progress) {
    const std::vector<Entry> entries = ListEntries();
    const double count = entries.size();
    for (size_t first = 0, end = 0; first < entries.size(); first = end) {
      for (int64_t bytes = 0; end < entries.size(); ++end) {
        bytes += BytesOf(entries[end]);
        if (end > first && bytes > trials_.host_bytes) break;
      }
      RETURN_IF_ERROR(SolveApart(std::span(entries).subspan(first, end - first),
                                 progress.Part(first / count, end / count)));
    }
    return absl::OkStatus();
  }

 private:
  struct Entry {
    int fold;
    int candidate;
    int remedy;
  };

  const Candidate& CandidateOf(const Entry& entry) const { return trials_.grid[entry.candidate]; }
  // Returns the number of decision values.
  int64_t pairs() const {
    return std::max<int64_t>(svm::PairCount(std::max(trials_.class_count, 2)), trials_.label_count);
  }

  // Those along C are consecutive.
  std::vector<Entry> ListEntries() const {
    std::vector<Entry> entries;
    for (int fold = 0; fold < std::ssize(trials_.folds); ++fold) {
      for (int candidate = 0; candidate < std::ssize(trials_.grid); ++candidate) {
        if (trials_.grid[candidate].linear != linear_) continue;
        const int remedy = std::ranges::find(trials_.remedies, trials_.grid[candidate].remedy) -
                           trials_.remedies.begin();
        const absl::StatusOr<AppliedRemedy>& applied = trials_.folds[fold].remedies[remedy];
        const absl::Status& status =
            applied.ok() && !trials_.lowers_nu ? applied->nu_status : applied.status();
        if (status.ok()) entries.push_back({fold, candidate, remedy});
        if (!status.ok()) take_({fold, candidate, {}, status});
      }
    }
    return entries;
  }

  int64_t BytesOf(const Entry& entry) const {
    const FoldRows& fold_rows = fold_rows_[entry.fold];
    return std::ssize(fold_rows.training[entry.remedy]) *
               std::max({trials_.class_count - 1, trials_.label_count, 1}) * kBytesPerVariable +
           pairs() * (kBytesPerPair + std::ssize(fold_rows.held_out) * int64_t{sizeof(double)});
  }

  // An overflow ends all that are solved with it, so it is found by halving.
  absl::Status SolveApart(std::span<const Entry> entries, const Progress& progress) {
    absl::Status status = Solve({entries.begin(), entries.end()}, progress);
    if (!absl::IsOutOfRange(status)) return status;
    if (entries.size() == 1) {
      take_({entries[0].fold, entries[0].candidate, {}, status});
      return absl::OkStatus();
    }
    const size_t half = entries.size() / 2;
    RETURN_IF_ERROR(SolveApart(entries.first(half), progress.Part(0, 0.5)));
    return SolveApart(entries.subspan(half), progress.Part(0.5, 1));
  }

  svm::SolverOptions OptionsOf(const Entry& entry) const {
    svm::SolverOptions options = options_;
    options.c = CandidateOf(entry).c.value_or(options.c);
    options.kernel.gamma = CandidateOf(entry).gamma.value_or(options.kernel.gamma);
    options.class_weights = trials_.folds[entry.fold].remedies[entry.remedy]->class_weights;
    return options;
  }

  absl::StatusOr<Trial> Decide(const Entry& entry, const svm::Fit& fit, const Progress& progress) {
    const std::vector<int32_t>& rows = fold_rows_[entry.fold].held_out;
    Trial trial = {entry.fold, entry.candidate, std::vector<double>(rows.size() * pairs()),
                   FaultOf(fit), fit.converged};
    const auto keep = [&](int64_t row, std::span<const double> decisions) {
      std::ranges::copy(decisions, trial.decisions.begin() + row * pairs());
    };
    RETURN_IF_ERROR(solver_->Decide(fit, rows, progress, keep));
    return trial;
  }

  absl::Status Solve(std::vector<Entry> entries, const Progress& progress) {
    // A batch is then all the machines of one C.
    std::ranges::stable_sort(entries, {}, [&](const Entry& entry) { return CandidateOf(entry).c; });
    std::vector<svm::SolverOptions> options(entries.size());
    std::vector<svm::MachineSpec> specs(entries.size());
    std::map<std::tuple<int, int, std::optional<double>>, std::optional<int64_t>> last_along_c;
    for (size_t i = 0; i < entries.size(); ++i) {
      const Entry& entry = entries[i];
      auto& last = last_along_c[{entry.fold, entry.remedy, CandidateOf(entry).gamma}];
      options[i] = OptionsOf(entry);
      specs[i] = {&options[i], fold_rows_[entry.fold].training[entry.remedy],
                  std::exchange(last, i)};
    }
    ASSIGN_OR_RETURN(
        const std::vector<svm::Fit> fits,
        FitMachines(*solver_, stack_.examples(trials_.class_count, trials_.label_count), specs,
                    /*will_decide=*/true, progress));
    // One machine that needs float64 must not slow the deciding of all the others.
    std::vector<Trial> results;
    for (const auto precision : {kernels::Precision::kFloat64, kernels::Precision::kFloat32}) {
      for (size_t i = 0; i < entries.size(); ++i) {
        if (fits[i].precision != precision) continue;
        ASSIGN_OR_RETURN(results.emplace_back(), Decide(entries[i], fits[i], progress.Part(1, 1)));
      }
    }
    solver_->context().pool().ForRanges(
        results.size(), 1, [&](int64_t i, int64_t /*end*/) { take_(std::move(results[i])); });
    return absl::OkStatus();
  }

  const Trials& trials_;
  const bool linear_;
  const svm::SolverOptions options_;
  const std::function<void(Trial)>& take_;
  StackedExamples stack_;
  const std::vector<FoldRows> fold_rows_;
  const std::unique_ptr<svm::Solver> solver_;
};

}  // namespace

DeviceDemand Trials::Demand() const {
  std::vector<kernels::MatrixView> parts;
  for (const Fold& fold : folds) {
    parts.push_back(fold.training.features.view());
    parts.push_back(fold.held_out.features.view());
    for (const auto& applied : fold.remedies) {
      if (applied.ok()) parts.push_back(applied->new_rows.features.view());
    }
  }
  DeviceDemand demand;
  for (const bool linear : {false, true}) {
    const auto first = std::ranges::find(grid, linear, &Candidate::linear);
    if (first == grid.end()) continue;
    const int64_t at_once = std::ranges::count_if(
        grid, [&](const Candidate& each) { return each.linear == linear && each.c == first->c; });
    const DeviceDemand own =
        TrainingDemand(svm::Workload{parts, MostTrainingRows(folds),
                                     std::ssize(folds) * at_once * std::max(label_count, 1)},
                       class_count, SolverOf(*this, linear));
    demand.operations +=
        own.operations * std::ranges::count(grid, linear, &Candidate::linear) / at_once;
    demand.Cover(own);
  }
  return demand;
}

absl::Status Trials::Run(kernels::Context& context, const Progress& progress,
                         const std::function<void(Trial)>& take) const {
  const double share = 1.0 * std::ranges::count(grid, false, &Candidate::linear) / grid.size();
  if (share > 0) RETURN_IF_ERROR(Runner(*this, false, context, take).Run(progress.Part(0, share)));
  if (share < 1) RETURN_IF_ERROR(Runner(*this, true, context, take).Run(progress.Part(share, 1)));
  return absl::OkStatus();
}

}  // namespace ballast::model
