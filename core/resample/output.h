#pragma once

#include <memory>

#include "core/io/source.h"
#include "core/resample/clean/keep_bitmap.h"
#include "core/resample/generate/generator.h"
#include "core/resample/plan.h"
#include "core/resample/summary.h"

namespace ballast::resample {

// Everything that the output is made from.
struct PlanParts {
  std::shared_ptr<const io::Source> source;
  int label_column = 0;
  std::unique_ptr<const Generator> generator;
  KeepBitmap keep_bitmap;  // Of the source's rows followed by the generator's.
  bool lineage = false;
  bool synthetic_only = false;
  Plan::Classifier classifier;
  Summary summary;  // But for rows_out.
};

// Returns the plan that owns these parts, and reads or writes any range of the output from them.
std::shared_ptr<const Plan> AssemblePlan(PlanParts parts);

}  // namespace ballast::resample
