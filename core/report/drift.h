// How far each feature of a class's new rows lies from that of its real ones.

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

  int kind = 0;  // As in Sample.
  std::string column;
  // From 0 to 1: Kolmogorov and Smirnov's for numbers, and the total variation for categories.
  double distance = 0;
  // Among categories: the one whose share differs most. The two means are then its shares.
  std::optional<std::string> category;
  Moments real;
  Moments made;
};

// The largest first. `unscaled` is fitted on the sample's rows.
std::vector<Drift> MeasureDrift(const Sample& sample, const table::Fitted& unscaled);

}  // namespace ballast::report
