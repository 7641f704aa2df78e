// The candidates of a search.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "core/tune/options.h"
#include "kernels/matrix.h"

namespace ballast::tune {

// Returns the remedies that are compared by default, which are those that the type allows.
// Regression tries smogn only if it is told which values are relevant.
std::vector<Remedy> DefaultRemedies(const Options& options);
// Returns whether the options list remedies of the user's own choice. A job's stored options list
// the defaults, which lacked undersampling in earlier releases.
bool ListsOwnRemedies(const Options& options);

// Returns the options' own remedies, or else the default ones.
std::vector<Remedy> RemediesOf(const Options& options);

// Returns whether the grid is the default one, which need not be searched exhaustively.
inline bool IsRaced(const Options& options) { return options.c.empty() && options.gamma.empty(); }

// Returns the number of candidates that MakeGrid makes.
int64_t CandidateCount(const Options& options);

// Every combination, by remedy, then gamma, then ascending C. The defaults follow from the spread
// of the whole table's `features`, and of its `targets` for regression. A default grid of RBF
// candidates is followed by linear ones.
std::vector<Candidate> MakeGrid(const Options& options, const kernels::MatrixView& features,
                                std::span<const double> targets, ThreadPool& pool);

// Returns the next candidates beyond each edge on which `best` lies, among those that have been
// `tried`. None is more than two steps outside the default `grid`.
std::vector<Candidate> Widen(const Candidate& best, std::span<const Candidate> grid,
                             std::span<const Candidate> tried);

}  // namespace ballast::tune
