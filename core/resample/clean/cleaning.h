// Cleaning removes rows where classes overlap, by Tomek links or by edited nearest neighbours.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/generate/generator.h"
#include "core/resample/options.h"
#include "core/resample/parents.h"

namespace ballast::resample {

// Returns how many neighbours of each row decide whether it stays.
constexpr int CleaningNeighbors(Cleaning cleaning) { return cleaning == Cleaning::kEnn ? 3 : 1; }

struct Removals {
  // These are in ascending order. New rows are numbered after the source's.
  std::vector<int64_t> rows;
  std::vector<int64_t> by_class;
};

// Returns the rows that the job's cleaning removes, from the labelled original rows and the new
// rows of every class. It holds all those rows in memory, unless the job has no cleaning.
absl::StatusOr<Removals> Clean(const JobContext& job, const Parents& parents,
                               const Generator& generator);

}  // namespace ballast::resample
