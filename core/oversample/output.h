#pragma once

#include <memory>

#include "core/io/source.h"
#include "core/oversample/generate/generator.h"
#include "core/oversample/plan.h"
#include "core/oversample/summary.h"
#include "core/oversample/survivors.h"

namespace ballast::oversample {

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

}  // namespace ballast::oversample
