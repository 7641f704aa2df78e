// C-support vector classification of matrices, one class against one, as LIBSVM defines it.
// docs/svm.md gives the method and its limits.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/runtime/runtime.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"

namespace ballast::svm {

using kernels::KernelFunction;
using kernels::KernelKind;

inline constexpr int kMaxClasses = 1000;

// Pairs of classes always come in the order (0, 1), (0, 2) .. (1, 2) ..
constexpr int64_t PairCount(int64_t classes) { return classes * (classes - 1) / 2; }

// Labelled rows, in memory that someone else owns.
struct Examples {
  kernels::MatrixView rows;
  std::span<const int32_t> classes;  // One for each row, from 0 to below class_count.
  int class_count = 2;               // Each class needs a row of positive weight.
  // Empty, or a factor of C for each row. A row of weight 0 is left out.
  std::span<const double> weights;
};

struct TrainOptions {
  KernelFunction kernel;
  double c = 1;
  // Training stops once no pair of rows violates the optimality conditions by this much.
  double tolerance = 1e-3;
  std::vector<double> class_weights;  // Empty, or a positive factor of C for each class.
  Progress progress;
};

// All that prediction needs, but for the support vectors themselves. The layout is LIBSVM's.
//
// The decision value of the pair (a, b) is the sum of coefficient x kernel value over the vectors
// of both classes, less the pair's rho. A positive value is a vote for a, any other for b.
struct Machine {
  int class_count() const { return support_counts.size(); }

  KernelFunction kernel;
  // How many support vectors each class has. The vectors are ordered by class.
  std::vector<int64_t> support_counts;
  // Row-major, (classes - 1) x vectors. In the pair (a, b), a vector of a has its coefficient in
  // row b - 1, and a vector of b has its coefficient in row a.
  std::vector<double> coefficients;
  std::vector<double> rho;  // One for each pair.
};

// A trained machine, in which every number is finite.
struct Fit {
  Machine machine;
  // The row that each support vector is: by class, and ascending within a class.
  std::vector<int64_t> support_rows;
  double objective = 0;    // Of the dual problem, summed over the pairs.
  double gap = 0;          // The largest violation that is left in any pair.
  int64_t iterations = 0;  // Steps on two variables, summed over the pairs.
  int64_t rounds = 0;      // Working sets, of the pair that took most.
};

// The same inputs give the same bits on one device, for any number of threads.
//
// Errors: InvalidArgument for a bad option or example; OutOfRange if kernel values overflow;
// FailedPrecondition if the solver stalls or reaches its limit of steps; ResourceExhausted, before
// any work and with the size needed, if the context's budget is too small.
absl::StatusOr<Fit> Train(kernels::Context& context, const Examples& examples,
                          const TrainOptions& options);

// The decision values of `rows`: row-major, rows x pairs. `vectors` holds the machine's support
// vectors, in its order. Either matrix may be dense or sparse, of either precision and of any
// width: a column that one lacks is zero there. A machine whose parts do not fit together, or that
// holds a number that is not finite, is InvalidArgument; an overflow is OutOfRange.
absl::StatusOr<std::vector<double>> Decide(kernels::Context& context, const Machine& machine,
                                           const kernels::MatrixView& vectors,
                                           const kernels::MatrixView& rows,
                                           const Progress& progress = {});

// The class with most votes, given one row's decision values. A tie goes to the lowest class.
int32_t Vote(std::span<const double> decisions, int class_count);

// Decide and Vote, holding the decision values of only a block of rows at a time.
absl::StatusOr<std::vector<int32_t>> Classify(kernels::Context& context, const Machine& machine,
                                              const kernels::MatrixView& vectors,
                                              const kernels::MatrixView& rows,
                                              const Progress& progress = {});

// The checks that Train makes of its options, and Decide of its machine, for use without a device.
absl::Status CheckOptions(const TrainOptions& options, int class_count);
absl::Status CheckMachine(const Machine& machine, const kernels::MatrixView& vectors);

// What Train asks of a device.
DeviceDemand TrainingDemand(const kernels::MatrixView& rows, int class_count);

// What Decide or Classify asks of a device.
DeviceDemand PredictionDemand(const kernels::MatrixView& vectors, const kernels::MatrixView& rows,
                              int class_count);

}  // namespace ballast::svm
