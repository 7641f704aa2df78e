#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "core/resample/context.h"
#include "core/resample/generate/generator.h"
#include "core/resample/options.h"
#include "core/resample/parents.h"

namespace ballast::resample {

// How many neighbours of each row decide whether it stays.
constexpr int CleaningNeighbors(Cleaning cleaning) { return cleaning == Cleaning::kEnn ? 3 : 1; }

struct Removals {
  // Ascending. New rows are numbered after the source's.
  std::vector<int64_t> rows;
  std::vector<int64_t> by_class;
};

// The rows that the job's cleaning removes, of every class, from the labelled originals and the new
// rows together. Holds all of them unless there is no cleaning.
absl::StatusOr<Removals> Clean(const Job& job, const Parents& parents, const Generator& generator);

}  // namespace ballast::resample
