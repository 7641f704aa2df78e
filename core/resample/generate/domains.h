#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "base/thread_pool.h"
#include "core/resample/generate/domain.h"
#include "kernels/matrix.h"

namespace ballast::resample {

// Holds the domain of each column of the parents' feature matrix. It is immutable.
class Domains {
 public:
  // `parents` are as they are in the table, with NaN for a missing cell. `bounded` is as in
  // Domain::Of.
  Domains(const kernels::MatrixView& parents, bool bounded, ThreadPool& pool);

  const Domain& Of(int64_t feature) const {
    const auto found = exceptions_.find(feature);
    return found == exceptions_.end() ? usual_ : found->second;
  }
  bool AllowAnyNumber() const { return exceptions_.empty() && usual_.AllowsAnyNumber(); }

  // Returns whether a new row copies its flags from its neighbour instead of its base. It does if
  // the neighbour is the nearer parent, and neither has a missing flag.
  bool TakesNeighborsFlags(int32_t base, int32_t neighbor, double step) const {
    return step >= 0.5 && !lacks_flag_[base] && !lacks_flag_[neighbor];
  }

  int64_t bytes() const;

 private:
  // Most columns of a wide sparse matrix are flags, and most of a dense one allow any number.
  Domain usual_;
  absl::flat_hash_map<int32_t, Domain> exceptions_;
  std::vector<bool> lacks_flag_;  // For each parent.
};

}  // namespace ballast::resample
