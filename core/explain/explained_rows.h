// This is the second pass over a table. It finds the contributions and the reasons of some rows.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/explain/feature_scan.h"
#include "core/explain/raw_columns.h"
#include "core/explain/shapley.h"
#include "core/explain/survey.h"

namespace ballast::explain {

// One explained row with its cells, for drawing.
struct Example {
  int64_t row = 0;  // This is its number in the table, from 0.
  double score = 0;
  double mean_score = 0;
  // These two have an entry for each column.
  std::vector<double> contributions;
  std::vector<std::optional<std::string>> cells;
  std::string target;  // This is empty unless each row is explained for its own class.
  std::string name;    // This is its first kept cell with that column's name, or else empty.
};

struct ExplainedRows {
  // These two have a list for each column or reason, with an entry for each explained row. A row's
  // contributions add up to its score less the mean score. A reason is empty if no further column
  // raises the score.
  std::vector<std::vector<double>> contributions;
  std::vector<std::vector<std::string>> reasons;
  std::vector<Example> examples;  // These have the highest score first.
};

struct RowChoice {
  std::span<const int64_t> rows;  // These are distinct rows of the table, in any order.
  int32_t reasons = 0;
  int64_t examples = 0;  // This many of the rows become examples, as ExamplesAmong picks them.
};

// This many examples are those with the highest scores.
inline constexpr int64_t kHighestExamples = 4;

// Returns up to `count` of the ranked items: the first kHighestExamples, and then evenly spaced
// ones.
std::vector<int64_t> ExamplesAmong(std::span<const int64_t> ranked, int64_t count);

absl::StatusOr<ExplainedRows> ExplainRows(const RowChoice& choice, FeatureScan& scan,
                                          const Survey& survey, const RawColumns& columns,
                                          ShapleyMethod& method, ThreadPool& pool,
                                          const Progress& progress);

}  // namespace ballast::explain
