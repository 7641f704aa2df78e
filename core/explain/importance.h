// Permutation importance: how much worse a model does once a column's cells are shuffled among the
// rows (Breiman, 2001).

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/explain/mixed_rows.h"
#include "core/explain/options.h"
#include "core/explain/raw_columns.h"
#include "core/explain/scorer.h"
#include "core/explain/survey.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::explain {

struct Importances {
  std::string metric;
  std::optional<double> baseline;  // This is the metric before shuffling. kScoreChange has none.
  int64_t rows = 0;                // This counts the rows that were measured.
  // For each column, these are the mean and the sample standard deviation over the repeats of how
  // much worse the metric became.
  std::vector<double> means;
  std::vector<double> deviations;
};

// Holds the label of each row of the table. One of the two is empty.
struct Labels {
  // These are indices of scores. A row of any other class has the number of scores, and a row with
  // no label has table::kMissing.
  std::vector<int32_t> classes;
  std::vector<double> numbers;  // A row with no label has NaN.
};

// Returns InvalidArgument unless the metric is empty, or suits that model.
absl::Status CheckMetric(const model::Model& model, const std::string& metric);

// Measures each column on the survey's sample. Unless the options name a metric, it takes
// kScoreChange where the labels cannot be measured against.
absl::StatusOr<Importances> MeasureImportances(const Survey& survey, const Labels& labels,
                                               const RawColumns& columns, Scorer& scorer,
                                               MixedRowScorer& mixer, const Options& options,
                                               Runtime& runtime, const Progress& progress);

}  // namespace ballast::explain
