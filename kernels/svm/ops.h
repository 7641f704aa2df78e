// What a back end does for support vector machines. core/svm decides what to solve, in which
// precision and batches, and when to stop.
//
// A back end that computes on the host asks `stop` during a long operation, always with the
// fraction 0, and returns its error. The operation's results, and its batch, are then of no use.
// Other back ends cannot be interrupted, so their callers give them little work at once.

#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "kernels/matrix.h"
#include "kernels/svm/algebra/algebra.h"
#include "kernels/svm/kernel_function.h"
#include "kernels/svm/rows.h"

namespace ballast::kernels {

// Every kind of machine is the dual problem
//
//   minimise 1/2 sum_ij b_i b_j K(row_i, row_j) + sum_i linear_i b_i
//   with     lower_i <= b_i <= upper_i, and sum_i b_i as it was at the start.
//
// A coefficient b is LIBSVM's alpha times its sign, so one of its bounds is 0 and the other is not.
struct DualVariable {
  double lower;
  double upper;
  double linear;
  int32_t row;
};

struct DualProblem {
  KernelFunction kernel;  // Of the kind that the rows were surveyed for.
  int64_t start;          // Of its variables, among those of its batch.
  int32_t size;
  // If not 0, the problem has two sides, the variables before this one and the rest, and each keeps
  // its own sum.
  int32_t split = 0;
  int32_t plain_steps = 0;  // If not 0, no step is lengthened by Relaxation, whatever the size.
};

// Problems over the same rows, with their variables end to end. All have two sides, or none has.
struct DualProblems {
  static constexpr int kMaxCount = 1024;

  int count() const { return list.size(); }
  int32_t largest() const { return std::ranges::max(list, {}, &DualProblem::size).size; }
  bool two_sided() const { return list.front().split != 0; }

  std::vector<DualProblem> list;
  Buffer<DualVariable> variables;
  // Where each variable starts, and its gradient there. Both are empty if all start at 0.
  Buffer<double> coefficients;
  Buffer<double> gradients;
};

// A problem's part of an array that has a value for each variable of its batch.
template <typename Range>
auto PartOf(Range& all, const DualProblem& problem) {
  return std::span(all).subspan(problem.start, problem.size);
}

struct DualState {
  // The largest gradient of a coefficient that can fall, less the smallest of one that can rise.
  // Of two sides' gaps, the larger.
  double gap = 0;
  int64_t steps = 0;  // So far, in the rounds that moved a coefficient.
  double shift = 0;  // What the rounds, this one included, have added to a second side's gradients.
};

// Problems on their way to their solutions. A problem's path does not depend on the others, and
// repeats bit for bit.
class DualBatch {
 public:
  virtual ~DualBatch() = default;

  // One round, as kernels/svm/round.h defines it, of each listed problem. One whose gap is below
  // `tolerance` is left as it is. `found` gets each one's state from before the round, so a device
  // may return while it is still working.
  virtual absl::Status Round(std::span<const int32_t> problems, double tolerance,
                             std::span<DualState> found, const Progress& stop) = 0;

  // Both have one value for each variable.
  virtual absl::Status Read(std::span<double> coefficients, std::span<double> gradients) = 0;
};

// Groups of sums. A group has one for each output and each of its target rows: that of weight x
// kernel value, over its terms.
struct Expansion {
  struct Range {
    int64_t start = 0;
    int32_t size = 0;
  };
  struct Group {
    KernelFunction kernel;
    Range terms;
    Range targets;
  };

  // The device memory that Evaluate takes for it, beyond the footprint's.
  int64_t Bytes(int64_t sums) const {
    return terms.size_bytes() + targets.size_bytes() + weights.size_bytes() + sums * sizeof(double);
  }

  std::span<const Group> groups;
  std::span<const int32_t> terms;  // These two are row numbers.
  std::span<const int32_t> targets;
  int outputs = 1;
  std::span<const double> weights;  // Row-major, outputs x terms.
};

// Rows on a device. Must outlive its batches, and not outlive its context.
class ResidentRows {
 public:
  virtual ~ResidentRows() = default;

  // `problems` must outlive the batch.
  virtual absl::StatusOr<std::unique_ptr<DualBatch>> Start(const DualProblems& problems) = 0;

  // Puts queries of the loaded rows in the room that follows them, in place of any earlier ones.
  virtual absl::Status LoadQueries(const SvmRows& queries) = 0;

  // Writes the sums, at least one, of each group in turn: row-major, outputs x its targets. A sum's
  // bits depend on its target and its terms, and not on the other targets or queries.
  virtual absl::Status Evaluate(const Expansion& expansion, std::span<double> sums,
                                const Progress& stop) = 0;
};

// Device memory, in bytes.
struct SvmFootprint {
  int64_t Total(int64_t problems, int64_t variables) const {
    return rows + problems * per_problem + variables * per_variable;
  }

  int64_t rows = 0;
  int64_t per_problem = 0;
  int64_t per_variable = 0;
};

// `precision` is the least that kernel values may have. kFloat32 needs numbers of moderate size:
// see core/svm/precision.h. Coefficients and gradients are always float64. A device without float64
// has pairs of floats in its place, with some 44 bits and the range of a float.
class SvmOps {
 public:
  virtual ~SvmOps() = default;

  // With the rows' room, and for problems of at most `largest_problem` variables, which is 0 for
  // Evaluate.
  virtual SvmFootprint Footprint(const SvmRows& rows, Precision precision,
                                 int64_t largest_problem) const = 0;

  virtual absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& rows,
                                                             Precision precision) = 0;

  virtual Algebra& algebra() = 0;
};

}  // namespace ballast::kernels
