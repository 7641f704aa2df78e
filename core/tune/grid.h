// The candidates of a search.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "core/tune/options.h"
#include "kernels/matrix.h"

namespace ballast::tune {

// The options' own, or else the default ones that their type allows.
std::vector<Remedy> RemediesOf(const Options& options);

int64_t CandidateCount(const Options& options);

// Every combination, by remedy, then gamma, then ascending C. The defaults follow from the spread
// of the whole table's `features`, and of its `targets` for regression.
std::vector<Candidate> MakeGrid(const Options& options, const kernels::MatrixView& features,
                                std::span<const double> targets, ThreadPool& pool);

}  // namespace ballast::tune
