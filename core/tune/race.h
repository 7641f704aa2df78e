// The search itself. A grid that the user listed is cross-validated whole, on all the rows. The
// default grid is raced: a large table is tried in growing samples, only the best candidates of
// each sample go on to the next, and the grid is widened wherever the best one lies on its edge.

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/training_data.h"
#include "core/model/validation/groups.h"
#include "core/model/validation/splits.h"
#include "core/runtime/runtime.h"
#include "core/tune/metrics.h"
#include "core/tune/options.h"
#include "core/tune/scoreboard.h"

namespace ballast::tune {

// A table, and how candidates are compared on it.
struct Search {
  const Options& options;
  const svm::SolverOptions& shared;  // What the candidates share, with its defaults.
  const Metric& metric;
  const model::TrainingData& data;
  const model::RowGroups& groups;
  const model::Splits& splits;  // As a Scoreboard needs them.
  double operations_per_fit;    // On all the rows, as in DeviceDemand.
};

struct SearchResult {
  // Those that reached all the rows come first, then those of each smaller sample, and last those
  // with a fault. If any has a score on all the rows, the first does.
  std::vector<CandidateResult> ranking;
  // It has the candidates that reached all the rows, and views the search's table and splits.
  std::unique_ptr<Scoreboard> scoreboard;
};

// Samples follow from the seed alone, so the result repeats on one device.
absl::StatusOr<SearchResult> RunSearch(const Search& search, std::vector<Candidate> grid,
                                       Runtime& runtime);

}  // namespace ballast::tune
