#pragma once

#include <memory>

#include "core/io/source.h"
#include "core/resample/clean/keep_bitmap.h"
#include "core/resample/generate/generator.h"
#include "core/resample/plan.h"
#include "core/resample/summary.h"

namespace ballast::resample {

// All that the output is made from.
struct PlanParts {
  std::shared_ptr<const io::Source> source;
  int label_column = 0;
  std::unique_ptr<const Generator> generator;
  Survivors survivors;  // Of the source's rows followed by the generator's.
  bool lineage = false;
  bool synthetic_only = false;
  Summary summary;  // But for rows_out.
};

std::shared_ptr<const Plan> AssemblePlan(PlanParts parts);

}  // namespace ballast::resample
