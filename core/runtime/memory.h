// How a job counts its host memory: the sizes of the things that it holds, the share of its limit
// that each step may plan with, and the one check that admits or refuses it.

#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

#include "core/runtime/runtime.h"
#include "kernels/matrix.h"

namespace ballast {

// Returns the bytes of a matrix's values and, if it is sparse, of its indices.
int64_t MatrixBytes(const kernels::MatrixView& matrix);

// The steps that size their work by the job's limit. memory.cc lists the share of each.
enum class MemoryUse {
  kDecodedBlock,     // One block of a file, once it is decompressed.
  kModelFile,        // The bytes of a model file. Parsing them takes the rest.
  kTrainingTable,    // The rows that training holds. Their features take the rest.
  kFolds,            // The prepared folds. The machines that are fitted to them get as much again.
  kPredictionBlock,  // The rows that are predicted at once. Encoding them takes as much again.
  kSearchBlock,      // The rows that a streamed neighbour search holds at once.
  kEvaluationSample  // The rows that are searched for synthetic ones.
};

// Returns the most bytes that the job may hold for that use.
int64_t MemoryShare(const Runtime& runtime, MemoryUse use);

// Waits until the job may hold `bytes` in all. If that is more than its limit, this returns
// MemoryLimitError with `what` and `advice`.
absl::Status ReserveMemory(Runtime& runtime, double bytes, std::string_view what,
                           std::string_view advice);

}  // namespace ballast
