// This runs the job's sampler, and finds the neighbours of the bases that it chooses.

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/generate/domains.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/methods/sampler.h"
#include "core/resample/parents.h"
#include "core/resample/summary.h"
#include "core/table/rows.h"

namespace ballast::resample {

// Everything that new rows are generated from.
struct Sampling {
  SamplingTable sampling_table;  // Has a ClassSampler for each growing class.
  // These are the rows that the sampling table numbers. The parents come first, and then any other
  // rows that a base may step toward.
  table::Rows rows;
  // These are the domains of those rows' numeric features. The pointer is null if new rows are
  // plain copies, or may hold any values.
  std::shared_ptr<const Domains> domains;
  std::shared_ptr<const Domains> label_domains;  // The same for a numeric label.
  // These two have an entry for each growing class, with the meaning that it has in ClassSummary.
  std::vector<const Sampler*> samplers;
  std::vector<int> k;
  // This has the rows that the job makes for each class of the table, which are fewer in a share.
  std::vector<int64_t> added;
  // These two are as in Summary.
  int64_t bases_searched = 0;
  std::vector<Run> runs;
};

// Warns of each class for which the sampler does something other than it was asked. Returns
// InvalidArgument if the sampler needs distances and no column is a feature.
absl::StatusOr<Sampling> RunSampler(const JobContext& job, const Parents& parents);

}  // namespace ballast::resample
