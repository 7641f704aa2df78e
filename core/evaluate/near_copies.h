// Finds rows that are another row with a little noise, as SMOGN makes where neighbours are far.
//
// Such a row lies in a tight cluster with its base and its siblings, and the next row beyond the
// cluster is much farther away. Rows that are merely crowded have neighbours at every distance.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "kernels/matrix.h"

namespace ballast::evaluate {

// Returns the inverse of each dense column's standard deviation in those rows, or 0 if that is 0.
// Unlike table::Summarize, it leaves missing cells out.
std::vector<double> InverseDeviations(const kernels::MatrixView& numbers,
                                      std::span<const int64_t> rows);

// Returns, for each of the `queries`, the nearest of the `references` if the query lies in such a
// cluster. Both are rows of the dense `numbers`, where NaN is a missing cell. Distances are in the
// references' standard deviations, and exact copies do not count. This takes one pass over the
// references for each query.
std::vector<std::optional<int64_t>> FindNearCopies(const kernels::MatrixView& numbers,
                                                   std::span<const int64_t> queries,
                                                   std::span<const int64_t> references,
                                                   ThreadPool& pool);

}  // namespace ballast::evaluate
