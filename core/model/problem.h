// The first half of training: from a table to what the solver is given.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/io/source.h"
#include "core/model/train.h"
#include "core/runtime/runtime.h"
#include "core/table/matrix.h"

namespace ballast::model {

// The buffers are those of Examples.
struct Problem {
  table::Matrix features;  // With a precomputed kernel, serial numbers come first.
  Buffer<int32_t> classes;
  Buffer<double> targets;
  Buffer<double> weights;
  std::vector<int64_t> source_rows;  // Each row's number in the source.
};

// Fills in all of `result` that does not depend on the solver. The table is freed on return.
absl::StatusOr<Problem> Prepare(const io::Source& source, const TrainOptions& options,
                                Runtime& runtime, TrainResult& result);

}  // namespace ballast::model
