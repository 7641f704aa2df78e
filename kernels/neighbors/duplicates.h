#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "kernels/neighbors/search.h"

namespace ballast::kernels {

inline constexpr int32_t kNotDuplicate = -1;

// Equal points tie, and no filter can reject a tie, so c copies would cost c^2 distances. But ties
// go to the lowest rows: only the first k + 1 copies can be anyone's neighbour, and each later copy
// has the same neighbours as the last of those.
//
// Returns, for each later copy, the index of that last kept copy, which is its representative.
// Every other point gets kNotDuplicate. The result is empty if a sample shows too few copies to
// repay looking for them.
absl::StatusOr<std::vector<int32_t>> FindDuplicates(const Points& points, int k, ThreadPool& pool,
                                                    const Progress& progress);

}  // namespace ballast::kernels
