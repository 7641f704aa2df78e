// This measures how far each feature of a class's new rows lies from that of its real rows.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/report/sample.h"
#include "core/table/features/feature_encoder.h"

namespace ballast::report {

struct Drift {
  struct Moments {
    double mean = 0;
    double sd = 0;
  };

  int kind = 0;  // This has the meaning of RowSample::kinds.
  std::string column;
  // This is from 0 to 1. It is the Kolmogorov-Smirnov distance for numbers, and the total variation
  // distance for categories.
  double distance = 0;
  // For a categorical column, this is the category whose share differs most. The two means are then
  // its shares.
  std::optional<std::string> category;
  Moments real;
  Moments made;
};

// Returns the drifts, the largest first. `unscaled` must be fitted on the sample's rows.
std::vector<Drift> MeasureDrift(const RowSample& sample, const table::FittedEncoding& unscaled);

}  // namespace ballast::report
