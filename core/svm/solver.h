// The seam between machines and the methods that fit them. dual.h turns each decision value of a
// machine into a problem, and a solver finds its coefficients. Each solver has a folder of its own,
// and a line in the table of solver.cc.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/runtime/runtime.h"
#include "core/svm/precision.h"
#include "core/svm/predict.h"
#include "core/svm/train.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// What is known of a problem before its variables are written out.
struct ProblemOutline {
  kernels::KernelFunction kernel;  // Of the solver's kind.
  int32_t variables = 0;
  int32_t split = 0;  // As in kernels::DualProblem, and 0 in all of a set's problems or in none.
  Magnitudes magnitudes;  // Their length is that of the bounds, which no solution exceeds.
  bool from_zero = true;  // This says whether every coefficient may start at 0.
  // This says whether the level decides on which side rows fall, with the free ones right on it. It
  // does in all of a set's problems or in none.
  bool level_is_boundary = false;
  // For one that starts from zero: an earlier problem, with a smaller C, that it may start from.
  std::optional<int64_t> after;

  // A class has consecutive variables, and at most `vectors` of them may become support vectors.
  // That is all of them, unless SolverOptions::max_vectors says otherwise.
  struct Class {
    int64_t rows = 0;
    int64_t vectors = 0;
  };
  std::array<Class, 2> classes;  // The second is empty for a type without classes.
};

// One problem's result, in which every number is finite. The spans last for the call that gets
// them.
struct Solution {
  std::span<const kernels::DualVariable> variables;
  std::span<const double> coefficients;
  // For each side, the mean gradient of the coefficients between their bounds, or else the middle
  // of its range. A level that is a boundary is lowered until neither the gap nor rounding can put
  // a row below it whose coefficient is under its bound.
  std::array<double, 2> levels = {};
  double objective = 0;
  double gap = 0;
  int64_t steps = 0;
  int64_t rounds = 0;
  bool converged = true;
  kernels::Precision precision = kernels::Precision::kFloat32;
};

// Problems to solve. Their variables are written on demand, so only a few exist at a time.
struct ProblemSet {
  // Returns one problem as a batch, with its starting coefficients and room for its gradients.
  kernels::DualProblems Alone(int64_t problem) const;

  std::vector<ProblemOutline> outlines;
  // May be called from several threads. `start` holds zeros to overwrite, unless it is from zero.
  std::function<void(int64_t problem, std::span<kernels::DualVariable> variables,
                     std::span<double> start)>
      write;
  // Called once for each problem, from several threads.
  std::function<void(int64_t problem, const Solution& solution)> take;
  // Device memory that must be free beside the rows for the Decide that will follow.
  int64_t evaluation_bytes = 0;
};

// Solves problems over one set of rows. It is not thread-safe, and must not outlive its context.
class Solver {
 public:
  explicit Solver(kernels::Context& context) : context_(context) {}
  virtual ~Solver() = default;

  kernels::Context& context() const { return context_; }

  // Hands the solution of every problem to `problems.take`. The errors are those of Train.
  virtual absl::Status Solve(const ProblemSet& problems, const Progress& progress) = 0;

  // Computes the decision values of some of the solver's rows, by a machine from the last Solve.
  // Machines of one precision are decided fastest one after another.
  virtual absl::Status Decide(const Fit& fit, std::span<const int32_t> rows,
                              const Progress& progress, const UseDecisions& use) = 0;

 private:
  kernels::Context& context_;
};

// What a solver is chosen and made for.
struct SolverJob {
  // The number of classes that decide the number of problems. A type without classes counts as two.
  int64_t classes() const;

  Workload work;
  int class_count = 2;
  // Gives the type, the kind of kernel, the tolerance, the limits and on_gap. Each problem has its
  // own bounds and kernel numbers.
  const SolverOptions& options;
};

// One line of the table of solvers.
struct SolverKind {
  // This says whether it should do the job. That does not depend on the device.
  bool (*suits)(const SolverJob& job);
  DeviceDemand (*demand)(const SolverJob& job);
  std::unique_ptr<Solver> (*make)(kernels::Context& context, const SolverJob& job);
  int64_t host_bytes_per_variable = 0;  // It is 0 if the variables are kept on the device.
};

// Returns the first solver in the table that suits the job, over the stacked rows of its parts. The
// job's options, and what its parts view, must outlive the solver.
std::unique_ptr<Solver> MakeSolver(kernels::Context& context, const SolverJob& job);

// Returns the solution that one problem of a batch has reached, given its coefficients and their
// gradients. It first puts on its bound each coefficient that only rounding keeps from it. The
// caller adds how the solution was reached. OutOfRange if it has overflowed or would be noise.
absl::StatusOr<Solution> FinishSolution(kernels::DualProblems& batch, int problem,
                                        const Accuracy& accuracy, const SolverOptions& options,
                                        ThreadPool& pool);

// Returns ResourceExhausted, with both sizes, if `work` needs more `bytes` than the context may
// use.
absl::Status CheckBudget(const kernels::Context& context, const char* work, int64_t bytes);

}  // namespace ballast::svm
