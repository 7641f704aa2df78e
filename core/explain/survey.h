// This is the first pass over a table. It scores every row, and keeps a sample of them.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/explain/feature_scan.h"
#include "core/explain/options.h"
#include "core/explain/scorer.h"
#include "core/runtime/runtime.h"
#include "core/table/features/matrix.h"

namespace ballast::explain {

// Says which of the scorer's scores is explained for each row of the table.
struct ScoreChoice {
  int32_t Of(int64_t row) const { return by_row.empty() ? 0 : by_row[row]; }

  std::span<const int32_t> by_row;  // This is empty if the scorer has only one.
};

struct Survey {
  int64_t bytes() const;

  ScoreChoice choice;
  std::vector<double> scores;       // This has the chosen score of each row.
  std::vector<double> mean_scores;  // This has the mean over all rows of each of the scorer's.

  // These are the features that some row stores, in ascending order, and their means over all rows.
  std::vector<int32_t> features;
  std::vector<double> means;
  std::vector<bool> is_constant;  // This says which of them have one value in every row.

  // The sample has one random row from each of equal stretches of the table, or else every row.
  std::vector<int64_t> sample_rows;
  table::Matrix sample;               // This is float64.
  std::vector<double> sample_scores;  // This is row-major, with all of the scorer's.
};

// The table must have at least one row.
absl::StatusOr<Survey> SurveyTable(FeatureScan& scan, Scorer& scorer, ScoreChoice choice,
                                   const Options& options, Runtime& runtime,
                                   const Progress& progress);

}  // namespace ballast::explain
