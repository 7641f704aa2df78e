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

struct CleaningRule {
  Cleaning cleaning = Cleaning::kTomek;  // It is not kNone.
  int k = CleaningNeighbors(cleaning);   // Only kEnn takes another.
  // With this, kEnn keeps a row if its class is the commonest among its neighbours.
  bool by_mode = false;
  // This says which classes may lose rows. If it is empty, all may.
  std::vector<bool> classes;
};

// Returns the rows of `all` that the rule removes. It leases a device for the search.
absl::StatusOr<Removals> FindOverlap(const JobContext& job, const AllRows& all,
                                     const CleaningRule& rule);

// Returns the rows that the job's cleaning removes, from the labelled original rows and the new
// rows of every class. It holds all those rows in memory, unless the job has no cleaning. It then
// returns ClassCounts::dropped.
absl::StatusOr<Removals> Clean(const JobContext& job, const Parents& parents,
                               const Generator& generator);

}  // namespace ballast::resample
