#include "core/svm/checks.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_format.h"

#include "base/status_macros.h"
#include "core/svm/dual.h"
#include "core/svm/precision.h"

namespace ballast::svm {
namespace {

// Float64 gradients cannot show a smaller gap, unless a regressor's targets are all tiny too.
constexpr double kLeastAllowedTolerance = 1e-12;
constexpr double kLeastTargetScale = 1e-100;
// A regressor has two variables for each row.
constexpr int64_t kMostRows = kernels::SvmRows::kMaxRows - 1;
// Their kernel matrix would outgrow any device.
constexpr int64_t kMostLimitedVectors = 500'000;

bool IsPositive(double value) { return std::isfinite(value) && value > 0; }

template <typename... Arguments>
absl::Status Invalid(const absl::FormatSpec<Arguments...>& format, const Arguments&... arguments) {
  return absl::InvalidArgumentError(absl::StrFormat(format, arguments...));
}

absl::Status CheckTolerance(double tolerance, double scale) {
  const double least = kLeastAllowedTolerance * std::clamp(scale, kLeastTargetScale, 1.0);
  if (std::isfinite(tolerance) && tolerance >= least) return absl::OkStatus();
  return Invalid("the tolerance must be finite and at least %g, but is %g", least, tolerance);
}

absl::Status CheckShape(const TrainingRows& examples, Type type) {
  const int64_t rows = examples.rows.rows;
  if (IsClassifier(type) && (examples.class_count < 1 || examples.class_count > kMaxClasses)) {
    return Invalid("training takes from 1 to %d classes, but there are %d", kMaxClasses,
                   examples.class_count);
  }
  if (rows > kMostRows) {
    return Invalid("training takes at most %d rows, but there are %d", kMostRows, rows);
  }
  const int64_t labels = IsClassifier(type) ? examples.classes.size() : examples.targets.size();
  if (type != Type::kOneClass && labels != rows) {
    return Invalid("there are %d labels for %d rows", labels, rows);
  }
  if (!examples.weights.empty() && examples.weights.size() != rows) {
    return Invalid("there are %d weights for %d rows", examples.weights.size(), rows);
  }
  return absl::OkStatus();
}

absl::Status CheckSerialNumbers(const kernels::MatrixView& rows) {
  for (int64_t row = 0; row < rows.rows; ++row) {
    const double serial = SerialNumber(rows, row);
    if (serial >= 1 && serial < rows.columns && serial == std::trunc(serial)) continue;
    return Invalid(
        "with a precomputed kernel, a row's serial number must be whole and from 1 to its %d "
        "kernel values, but row %d has %g",
        std::max<int64_t>(rows.columns - 1, 0), row + 1, serial);
  }
  return absl::OkStatus();
}

absl::Status CheckRows(const TrainingRows& examples, const SolverOptions& options) {
  const bool classifier = IsClassifier(options.type);
  std::vector<double> totals(classifier ? examples.class_count : 1);  // Of the weights.
  std::vector<double> unit_bounds(totals.size());
  for (size_t label = 0; label < totals.size(); ++label)
    unit_bounds[label] = UnitBound(options, label);
  int64_t taking_part = 0;
  for (int64_t row = 0; row < examples.rows.rows; ++row) {
    const int32_t label = classifier ? examples.classes[row] : 0;
    if (label < 0 || label >= totals.size()) {
      return Invalid("row %d has class %d, of %d classes", row + 1, label, totals.size());
    }
    if (IsRegressor(options.type) && !std::isfinite(examples.targets[row])) {
      return Invalid("a target must be finite, but row %d has %g", row + 1, examples.targets[row]);
    }
    const double weight = examples.weights.empty() ? 1 : examples.weights[row];
    if (!std::isfinite(weight) || weight < 0) {
      return Invalid("a weight must be finite and not negative, but row %d has %g", row + 1,
                     weight);
    }
    if (weight * unit_bounds[label] > 0) totals[label] += weight;
    taking_part += weight > 0;
  }
  const auto least = std::ranges::min_element(totals);
  if (*least == 0 && !classifier) return Invalid("training needs a row of positive weight");
  if (*least == 0) {
    return Invalid("class %d of %d has no row of positive weight: each class needs one",
                   least - totals.begin() + 1, totals.size());
  }
  if (options.type == Type::kNuSvc) RETURN_IF_ERROR(CheckNu(options.nu, totals));
  if (options.folds > 0 && taking_part < 2) return Invalid("cross-validation needs 2 rows");
  return absl::OkStatus();
}

// A label that all rows have, or none, is simply predicted so. The rows therefore pass as one
// class.
absl::Status CheckLabelSets(const TrainingRows& examples, SolverOptions options) {
  const int64_t labels = examples.label_count;
  if (!IsClassifier(options.type) || options.probability || options.folds > 0) {
    return Invalid("several labels need a classifier, without probabilities or folds");
  }
  if (labels > kMaxLabels || examples.labels.empty() ||
      std::ssize(examples.labels) != labels * examples.rows.rows) {
    return Invalid("training takes up to %d labels, with a value of each for every row",
                   kMaxLabels);
  }
  RETURN_IF_ERROR(CheckOptions(options, 2 * labels));
  options.class_weights.clear();
  const std::vector<int32_t> classes(examples.rows.rows, 0);
  return CheckTraining(
      {.rows = examples.rows, .classes = classes, .class_count = 1, .weights = examples.weights},
      options);
}

absl::Status CheckClassWeights(std::span<const double> weights, int class_count) {
  if (!weights.empty() && weights.size() != class_count) {
    return Invalid("there are %d class weights for %d classes", weights.size(), class_count);
  }
  for (const double weight : weights) {
    if (!IsPositive(weight)) {
      return Invalid("a class weight must be positive and finite, but one is %g", weight);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLimits(const Limits& limits) {
  if (limits.iterations && *limits.iterations < 1) {
    return Invalid("the limit of iterations must be positive, but is %d", *limits.iterations);
  }
  if (limits.seconds && !(*limits.seconds > 0)) {
    return Invalid("the limit of seconds must be positive, but is %g", *limits.seconds);
  }
  return absl::OkStatus();
}

absl::Status CheckMaxVectors(const SolverOptions& options, int class_count) {
  const KernelFunction& kernel = options.kernel;
  if (options.type != Type::kCSvc && options.type != Type::kEpsilonSvr) {
    return Invalid("`max_vectors` is for c-svc and epsilon-svr");
  }
  if (kernel.kind == KernelKind::kLinear) {
    return Invalid("a linear model is small already, so leave out `max_vectors`");
  }
  if (kernel.kind != KernelKind::kRbf &&
      (kernel.kind != KernelKind::kPolynomial || kernel.coef0 < 0)) {
    return Invalid(
        "`max_vectors` needs the RBF kernel, or a polynomial one whose `coef0` is not negative");
  }
  const int64_t least = IsClassifier(options.type) ? std::max(class_count, 2) : 1;
  if (*options.max_vectors >= least && *options.max_vectors <= kMostLimitedVectors) {
    return absl::OkStatus();
  }
  return Invalid("`max_vectors` must be from %d to %d, but is %d%s", least, kMostLimitedVectors,
                 *options.max_vectors,
                 least > 1 && *options.max_vectors < least ? ": each class needs a vector" : "");
}

}  // namespace

absl::Status CheckOptions(const SolverOptions& options, int class_count) {
  const Type type = options.type;
  RETURN_IF_ERROR(CheckKernel(options.kernel));
  if ((type == Type::kCSvc || IsRegressor(type)) && !IsPositive(options.c)) {
    return Invalid("C must be positive and finite, but is %g", options.c);
  }
  if (type != Type::kCSvc && type != Type::kEpsilonSvr && !(options.nu > 0 && options.nu <= 1)) {
    return Invalid("nu must be above 0 and at most 1, but is %g", options.nu);
  }
  if (type == Type::kEpsilonSvr && !(std::isfinite(options.epsilon) && options.epsilon >= 0)) {
    return Invalid("epsilon must be finite and not negative, but is %g", options.epsilon);
  }
  RETURN_IF_ERROR(CheckTolerance(options.tolerance, IsRegressor(type) ? kLeastTargetScale : 1));
  if (options.folds < 0 || options.folds == 1) {
    return Invalid("cross-validation takes at least 2 folds, not %d", options.folds);
  }
  if (type == Type::kCSvc) RETURN_IF_ERROR(CheckClassWeights(options.class_weights, class_count));
  if (options.max_vectors) RETURN_IF_ERROR(CheckMaxVectors(options, class_count));
  return CheckLimits(options.limits);
}

absl::Status CheckNu(double nu, std::span<const double> totals) {
  const double most = std::ranges::max(totals);
  double least = most;
  for (const double total : totals) least = total > 0 ? std::min(least, total) : least;
  if (nu <= LargestNu(least, most)) return absl::OkStatus();
  return Invalid("nu = %g is infeasible: classes of %g and %g rows allow at most %.6g", nu, least,
                 most, LargestNu(least, most));
}

absl::Status CheckTraining(const TrainingRows& examples, const SolverOptions& options) {
  if (examples.label_count > 0) return CheckLabelSets(examples, options);
  RETURN_IF_ERROR(CheckShape(examples, options.type));
  RETURN_IF_ERROR(CheckOptions(options, examples.class_count));
  RETURN_IF_ERROR(CheckRows(examples, options));
  if (IsRegressor(options.type)) {
    const auto [lowest, highest] = std::ranges::minmax(examples.targets);
    RETURN_IF_ERROR(CheckTolerance(options.tolerance, std::max(-lowest, highest)));
  }
  return options.kernel.kind == KernelKind::kPrecomputed ? CheckSerialNumbers(examples.rows)
                                                         : absl::OkStatus();
}

}  // namespace ballast::svm
