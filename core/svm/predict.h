// Applying a trained machine to a matrix.

#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/runtime/runtime.h"
#include "core/svm/machine.h"
#include "kernels/device.h"
#include "kernels/matrix.h"

namespace ballast::svm {

// Is called on the pool's threads with each row's position and decision values.
using UseDecisions = std::function<void(int64_t position, std::span<const double> decisions)>;

// Computes the decision values of `rows`, and holds those of only a block of rows at a time.
// `vectors` holds the machine's support vectors, in its order. Either matrix may be dense or
// sparse, of either precision and of any width: a column that one lacks is zero there, unless the
// kernel is precomputed. On one device, a row's values have the same bits whatever the other rows
// are. A machine that CheckMachine refuses is InvalidArgument; an overflow is OutOfRange.
absl::Status DecideEach(kernels::Context& context, const Machine& machine,
                        const kernels::MatrixView& vectors, const kernels::MatrixView& rows,
                        const Progress& progress, const UseDecisions& use);

// The class with most votes, given one row's decision values. A tie goes to the lowest class.
int32_t Vote(std::span<const double> decisions, int class_count);

// Returns what DecideEach asks of a device.
DeviceDemand PredictionDemand(const Machine& machine, const kernels::MatrixView& vectors,
                              const kernels::MatrixView& rows);

}  // namespace ballast::svm
