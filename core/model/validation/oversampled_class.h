// Tells which class of a table was oversampled before the table was given to training.

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/model/train/examples.h"
#include "core/table/columns.h"

namespace ballast::model {

// Returns which of two classes of equal size was oversampled, as its lineage, its copies or its
// geometry shows. It returns nothing for other classes, or if there is no evidence. If the table is
// too large to examine in a fraction of a second, only its lineage is checked.
absl::StatusOr<std::optional<int32_t>> FindOversampledClass(const Examples& examples,
                                                            std::span<const table::Role> roles,
                                                            ThreadPool& pool);

// Returns InvalidArgument if a class has been filled up with copies of its rows, as random
// oversampling does, because probabilities would follow the inflated size. `originals` is from
// FindCopies.
absl::Status RefuseCopiedClass(const Examples& examples, std::span<const int32_t> originals);

}  // namespace ballast::model
