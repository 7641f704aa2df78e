#include "core/tune/metrics.h"

#include <algorithm>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/text.h"

namespace ballast::tune {
namespace {

// Precision or recall alone is highest for a useless model.
constexpr Metric kForClasses[] = {{"average_precision", "f1"},
                                  {"balanced_accuracy", "balanced_accuracy"},
                                  {"roc_auc", "balanced_accuracy"},
                                  {"f1", "f1"},
                                  {"g_mean", "g_mean"},
                                  {"mcc", "mcc"},
                                  {"accuracy", "accuracy"}};
constexpr Metric kForRegression[] = {{.name = "mean_squared_error", .lower_is_better = true},
                                     {.name = "root_mean_squared_error", .lower_is_better = true},
                                     {.name = "mean_absolute_error", .lower_is_better = true},
                                     {.name = "r2"}};

}  // namespace

absl::StatusOr<Metric> FindMetric(const Options& options, int class_count, bool multi_label) {
  const bool regression = svm::IsRegressor(options.train.task.type);
  const auto metrics = regression ? std::span<const Metric>(kForRegression) : kForClasses;
  if (options.metric.empty()) {
    Metric metric = metrics[!regression && class_count > 2 ? 1 : 0];
    metric.is_macro = multi_label;
    metric.prefers_calibrated =
        options.train.machine.probability && !regression && class_count == 2;
    return metric;
  }
  const auto found = std::ranges::find(metrics, options.metric, &Metric::name);
  if (found != metrics.end()) {
    Metric metric = *found;
    metric.is_macro = multi_label;
    metric.is_tuned = (class_count == 2 || multi_label) && metric.for_threshold == metric.name;
    return metric;
  }
  const auto append = [](std::string* out, const Metric& each) { out->append(each.name); };
  return absl::InvalidArgumentError(
      absl::StrCat(regression ? "regressors" : "classifiers", " cannot be ranked by ",
                   Quoted(options.metric), "; choose from ", absl::StrJoin(metrics, ", ", append)));
}

}  // namespace ballast::tune
