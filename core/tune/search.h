// Taking every candidate through every fold, within the job's memory.

#pragma once

#include <span>

#include "absl/status/status.h"

#include "core/model/examples.h"
#include "core/model/train.h"
#include "core/runtime/runtime.h"
#include "core/tune/options.h"
#include "core/tune/scoreboard.h"
#include "core/tune/splits.h"

namespace ballast::tune {

struct Search {
  // Prepares as many folds as fit, solves them under one lease, and goes on to the next.
  absl::Status Run(Runtime& runtime, Scoreboard& scoreboard) const;

  const Options& options;
  const model::Examples& examples;
  const model::TrainResult& table;  // As model::ReadExamples leaves it.
  const Splits& splits;
  std::span<const Candidate> grid;
  double operations_per_fit = 0;  // As in DeviceDemand.
};

}  // namespace ballast::tune
