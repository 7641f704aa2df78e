#pragma once

#include <memory>

#include "core/io/source.h"
#include "core/resample/clean/keep_bitmap.h"
#include "core/resample/context.h"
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

// Returns a scan of the job's table that also begins `file` with the original rows, which `source`
// has as they were read. It returns null if that part of the file depends on the rest of the plan.
io::Scan CopyingScan(const std::shared_ptr<const io::Source>& source, const JobContext& job,
                     WholeFile& file);

}  // namespace ballast::resample
