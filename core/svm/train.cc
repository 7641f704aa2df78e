#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/train.h"
#include "core/svm/precision.h"
#include "core/svm/solver.h"

namespace ballast::svm {
namespace {

// Float64 gradients cannot show a smaller gap.
constexpr double kLeastTolerance = 1e-12;

bool IsPositive(double value) { return std::isfinite(value) && value > 0; }

template <typename... Arguments>
absl::Status Invalid(const absl::FormatSpec<Arguments...>& format, const Arguments&... arguments) {
  return absl::InvalidArgumentError(absl::StrFormat(format, arguments...));
}

absl::Status CheckShape(const Examples& examples) {
  const int64_t rows = examples.rows.rows;
  if (examples.class_count < 2 || examples.class_count > kMaxClasses) {
    return Invalid("training takes from 2 to %d classes, but there are %d", kMaxClasses,
                   examples.class_count);
  }
  if (rows > kernels::SvmRows::kMaxRows) {
    return Invalid("training takes at most %d rows, but there are %d", kernels::SvmRows::kMaxRows,
                   rows);
  }
  if (examples.classes.size() != rows) {
    return Invalid("there are %d labels for %d rows", examples.classes.size(), rows);
  }
  if (!examples.weights.empty() && examples.weights.size() != rows) {
    return Invalid("there are %d weights for %d rows", examples.weights.size(), rows);
  }
  return absl::OkStatus();
}

// The rows of one class that take part.
struct Members {
  int64_t size() const { return rows.size(); }

  std::vector<int32_t> rows;
  std::vector<double> bounds;
  double squared_bounds = 0;
};

absl::StatusOr<std::vector<Members>> SortIntoClasses(const Examples& examples,
                                                     const TrainOptions& options) {
  std::vector<Members> classes(examples.class_count);
  for (int32_t row = 0; row < examples.rows.rows; ++row) {
    const int32_t label = examples.classes[row];
    if (label < 0 || label >= examples.class_count) {
      return Invalid("row %d has class %d, of %d classes", row + 1, label, examples.class_count);
    }
    const double weight = examples.weights.empty() ? 1 : examples.weights[row];
    if (!std::isfinite(weight) || weight < 0) {
      return Invalid("a weight must be finite and not negative, but row %d has %g", row + 1,
                     weight);
    }
    const double bound =
        weight * options.c * (options.class_weights.empty() ? 1 : options.class_weights[label]);
    if (bound == 0) continue;
    classes[label].rows.push_back(row);
    classes[label].bounds.push_back(bound);
    classes[label].squared_bounds += bound * bound;
  }
  for (int label = 0; label < examples.class_count; ++label) {
    if (classes[label].rows.empty()) {
      return Invalid("class %d of %d has no row of positive weight: each class needs one",
                     label + 1, examples.class_count);
    }
  }
  return classes;
}

// One problem for each pair of classes, and the machine that their solutions make.
class OneAgainstOne {
 public:
  OneAgainstOne(std::vector<Members> classes, const KernelFunction& kernel)
      : classes_(std::move(classes)), terms_(classes_.size()) {
    fit_.machine.kernel = kernel;
    for (int a = 0; a < classes_.size(); ++a) {
      for (int b = a + 1; b < classes_.size(); ++b) pairs_.emplace_back(a, b);
    }
  }

  ProblemSet Problems() {
    ProblemSet set = {.write = std::bind_front(&OneAgainstOne::Write, this),
                      .take = std::bind_front(&OneAgainstOne::Take, this)};
    for (const auto& [a, b] : pairs_) {
      set.outlines.push_back(
          {.kernel = fit_.machine.kernel,
           .variables = classes_[a].size() + classes_[b].size(),
           .bound_length = std::sqrt(classes_[a].squared_bounds + classes_[b].squared_bounds)});
    }
    return set;
  }

  Fit Finish() && {
    std::vector<std::vector<int64_t>> places(classes_.size());
    for (size_t label = 0; label < classes_.size(); ++label) places[label] = PlaceVectors(label);
    const int64_t vectors = fit_.support_rows.size();
    fit_.machine.coefficients.resize((classes_.size() - 1) * vectors);
    for (size_t label = 0; label < classes_.size(); ++label) {
      for (const Term& term : terms_[label]) {
        fit_.machine.coefficients[term.line * vectors + places[label][term.member]] = term.value;
      }
    }
    return std::move(fit_);
  }

 private:
  // A coefficient that is not 0, and its row in Machine::coefficients.
  struct Term {
    int32_t member;
    int32_t line;
    double value;
  };

  void Write(int64_t pair, std::span<kernels::DualVariable> variables) const {
    const Members& first = classes_[pairs_[pair].first];
    const Members& second = classes_[pairs_[pair].second];
    for (int64_t i = 0; i < first.size(); ++i) {
      variables[i] = {.lower = 0, .upper = first.bounds[i], .linear = -1, .row = first.rows[i]};
    }
    for (int64_t i = 0; i < second.size(); ++i) {
      variables[first.size() + i] = {
          .lower = -second.bounds[i], .upper = 0, .linear = 1, .row = second.rows[i]};
    }
  }

  void Take(int64_t pair, const Solution& solution) {
    const auto note = [&](int label, int32_t line, std::span<const double> coefficients) {
      for (int32_t i = 0; i < coefficients.size(); ++i) {
        if (coefficients[i] != 0) terms_[label].push_back({i, line, coefficients[i]});
      }
    };
    const auto [a, b] = pairs_[pair];
    note(a, b - 1, solution.coefficients.first(classes_[a].size()));
    note(b, a, solution.coefficients.last(classes_[b].size()));
    fit_.machine.rho.push_back(solution.rho);
    fit_.objective += solution.objective;
    fit_.gap = std::max(fit_.gap, solution.gap);
    fit_.iterations += solution.steps;
    fit_.rounds = std::max(fit_.rounds, solution.rounds);
  }

  // Appends a class's support vectors. Returns the place among all vectors of each such member.
  std::vector<int64_t> PlaceVectors(size_t label) {
    constexpr int64_t kUnused = -1;
    std::vector<int64_t> places(classes_[label].size(), kUnused);
    for (const Term& term : terms_[label]) places[term.member] = 0;
    const int64_t before = fit_.support_rows.size();
    for (size_t member = 0; member < places.size(); ++member) {
      if (places[member] == kUnused) continue;
      places[member] = fit_.support_rows.size();
      fit_.support_rows.push_back(classes_[label].rows[member]);
    }
    fit_.machine.support_counts.push_back(fit_.support_rows.size() - before);
    return places;
  }

  const std::vector<Members> classes_;
  std::vector<std::pair<int, int>> pairs_;
  std::vector<std::vector<Term>> terms_;  // For each class.
  Fit fit_;
};

}  // namespace

absl::Status CheckOptions(const TrainOptions& options, int class_count) {
  RETURN_IF_ERROR(CheckKernel(options.kernel));
  if (!IsPositive(options.c)) return Invalid("C must be positive and finite, but is %g", options.c);
  if (!std::isfinite(options.tolerance) || options.tolerance < kLeastTolerance) {
    return Invalid("the tolerance must be finite and at least %g, but is %g", kLeastTolerance,
                   options.tolerance);
  }
  if (!options.class_weights.empty() && options.class_weights.size() != class_count) {
    return Invalid("there are %d class weights for %d classes", options.class_weights.size(),
                   class_count);
  }
  for (const double weight : options.class_weights) {
    if (!IsPositive(weight)) {
      return Invalid("a class weight must be positive and finite, but one is %g", weight);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Fit> Train(kernels::Context& context, const Examples& examples,
                          const TrainOptions& options) {
  RETURN_IF_ERROR(CheckShape(examples));
  RETURN_IF_ERROR(CheckOptions(options, examples.class_count));
  ASSIGN_OR_RETURN(std::vector<Members> classes, SortIntoClasses(examples, options));
  OneAgainstOne pairs(std::move(classes), options.kernel);
  RETURN_IF_ERROR(Solve(context, examples.rows, pairs.Problems(),
                        {.tolerance = options.tolerance, .progress = options.progress}));
  return std::move(pairs).Finish();
}

}  // namespace ballast::svm
