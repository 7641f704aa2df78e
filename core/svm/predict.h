// The seam between machines and the methods that apply them to a matrix. Each method has a file of
// its own, and a line in the table of predict.cc.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/runtime/runtime.h"
#include "core/svm/machine.h"
#include "kernels/device.h"
#include "kernels/matrix.h"

namespace ballast::svm {

// Is called on the pool's threads with each row's position and decision values.
using UseDecisions = std::function<void(int64_t position, std::span<const double> decisions)>;

// Applies one machine to any number of matrices. It is not thread-safe, and holds nothing on a
// device between calls.
class Predictor {
 public:
  virtual ~Predictor() = default;

  // Returns what Decide asks of a device.
  virtual DeviceDemand Demand(const kernels::MatrixView& rows) const = 0;

  // Computes the decision values of `rows`, and holds those of only a block of rows at a time. The
  // rows may be dense or sparse, of either precision and of any width: a column that they or the
  // vectors lack is zero there, unless the kernel is precomputed. On one device, a row's values
  // have the same bits whatever the other rows are. An overflow is OutOfRange.
  virtual absl::Status Decide(kernels::Context& context, const kernels::MatrixView& rows,
                              const Progress& progress, const UseDecisions& use) = 0;
};

// One line of the table of predictors. It returns null if the machine is not of its kind. The
// machine is one that CheckMachine accepts.
using PredictorKind = std::unique_ptr<Predictor> (*)(const Machine& machine,
                                                     const kernels::MatrixView& vectors,
                                                     ThreadPool& pool);

// Returns the first predictor in the table that takes the machine. `vectors` holds the machine's
// support vectors, in its order. The machine, and what `vectors` views, must outlive the result. A
// machine that CheckMachine refuses is InvalidArgument.
absl::StatusOr<std::unique_ptr<Predictor>> MakePredictor(const Machine& machine,
                                                         const kernels::MatrixView& vectors,
                                                         ThreadPool& pool);

// The class with most votes, given one row's decision values. A tie goes to the lowest class.
int32_t Vote(std::span<const double> decisions, int class_count);

}  // namespace ballast::svm
