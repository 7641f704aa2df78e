// Training any type of support vector machine on a matrix.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/request_fields.h"
#include "core/runtime/runtime.h"
#include "core/svm/machine.h"
#include "kernels/device.h"
#include "kernels/matrix.h"

namespace ballast::svm {

inline constexpr int kProbabilityFolds = 5;

// Rows and what is known of them, in memory that someone else owns.
struct TrainingRows {
  kernels::MatrixView rows;
  // For a classifier: one for each row, from 0 to below class_count.
  std::span<const int32_t> classes;
  int class_count = 2;  // For a classifier. Each class needs a row of positive weight.
  // Empty, or a factor of each row's bound. A row of weight 0 is left out.
  std::span<const double> weights;
  std::span<const double> targets;  // For a regressor: one for each row.
  // If this is not 0, a classifier is multi-label, and `labels` takes the place of the classes. It
  // is row-major, and holds 1 where a row has a label and 0 elsewhere.
  int label_count = 0;
  std::span<const uint8_t> labels;
};

// When the solver gives up. It looks after each round, so it may pass a limit by that much.
struct Limits {
  // Steps for each dual problem. By default LIBSVM's: 100 for each variable, or 10 million if more.
  std::optional<int64_t> iterations;
  std::optional<double> seconds;  // For all the problems together.
  // This says whether a problem that stalls or meets a limit is kept as it stands. If not, training
  // fails.
  bool keep_unconverged = false;
};

// A type ignores the numbers that it does not name.
struct SolverOptions {
  Type type = Type::kCSvc;
  KernelFunction kernel;
  double c = 1;          // C-SVC and both regressors.
  double nu = 0.5;       // nu-SVC, one class and nu-SVR: above 0 and at most 1.
  double epsilon = 0.1;  // Epsilon-SVR: errors up to this cost nothing.
  // Training stops once no pair of rows violates the optimality conditions by this much.
  double tolerance = 1e-3;
  // C-SVC: empty, or a positive factor of C for each class. With several labels, each label has
  // two: for the rows that have it, and for the others.
  std::vector<double> class_weights;
  // Also fits the machine's probabilities. It gets none if it is a classifier of one class, or
  // one-class with under five rows inside its support or outside.
  bool probability = false;
  // 0, or at least 2: also predicts each row with a machine trained on the other folds. A
  // classifier's folds are stratified. More folds than rows leave one row out at a time.
  int folds = 0;
  uint64_t seed = 0;  // Shuffles the rows into the folds of both of those.
  Limits limits;
  // The linear solver takes problems side by side while they need at most this much host memory.
  int64_t host_bytes = int64_t{1} << 30;
  // The most support vectors that the machine may have. With more rows than that, it is only an
  // approximation: see core/svm/low_rank. It is for C-SVC and epsilon-SVR, with an RBF or a
  // polynomial kernel.
  std::optional<int64_t> max_vectors;
  // Solves even a large problem by rounds over all its variables and without overshooting, and
  // leaves the residues of rounding in the coefficients. Which rows on the margin are support
  // vectors depends on all three.
  bool plain_rounds = false;
  RequestFields fields;  // The options that are read where they are used.
  Progress progress;
  // Optional. Told, after each round, the largest violation among the problems being solved.
  std::function<void(double gap)> on_gap;
};

// How the dual problem of one decision value ended, in the terms that LIBSVM prints.
struct Outcome {
  double objective = 0;
  double gap = 0;          // The largest violation that is left.
  int64_t iterations = 0;  // Steps on two variables, or in a linear or approximate fit on all.
  int64_t support_vectors = 0;
  int64_t bounded_vectors = 0;  // Those among them at their bound.
  // What the other type of its kind would need for the same machine: nu for C-SVC and epsilon-SVR,
  // C for nu-SVC, epsilon for nu-SVR. 0 for one class.
  double equivalent = 0;
};

// A trained machine, in which every number is finite.
struct Fit {
  Machine machine;
  // The row that each support vector is: by class, and ascending within a class.
  std::vector<int64_t> support_rows;
  std::vector<Outcome> outcomes;  // One for each decision value.
  double objective = 0;           // These three sum up the outcomes: the gap is their largest.
  double gap = 0;
  int64_t iterations = 0;
  int64_t rounds = 0;  // Working sets, of the problem that took most.
  // False if Limits::keep_unconverged kept a problem, that of a fold included.
  bool converged = true;
  // This says whether it kept a nu-SVC with a margin no wider than its gap, whose decisions are
  // then mostly noise. A fold like that is always kept, and does not count here.
  bool faint_margin = false;
  // With SolverOptions::folds, each row's prediction by the machine that did not see it: its class,
  // its estimate, or 1 inside and -1 outside one class. A classifier with probabilities predicts
  // the likeliest class.
  std::vector<double> validation;
  kernels::Precision precision = kernels::Precision::kFloat32;  // The widest that it took.
};

// Class pairs, probability folds and validation folds are solved together, in batches as large as
// the context's budget allows. The same inputs give the same bits on one device, for any number of
// threads, unless the time limit is met. The labels of a multi-label machine are solved together in
// the same way, but such a machine gets neither probabilities nor folds here.
//
// Errors: InvalidArgument for a bad option or example, such as a nu that a pair cannot reach;
// OutOfRange if kernel values overflow; FailedPrecondition, with the gap, if the solver stalls or
// meets a limit, or a nu-SVC has a faint margin; ResourceExhausted, before any work and with the
// size needed, if the budget is too small.
absl::StatusOr<Fit> Train(kernels::Context& context, const TrainingRows& examples,
                          const SolverOptions& options);

// The checks that Train makes of its options, for use without a device.
absl::Status CheckOptions(const SolverOptions& options, int class_count);

// What Train asks of a device. The two counts are as in TrainingRows.
DeviceDemand TrainingDemand(const kernels::MatrixView& rows, int class_count,
                            const SolverOptions& options = {}, int label_count = 0);

// Returns the host memory that Train needs for each row beyond a few numbers, which most solvers
// make do with.
int64_t HostBytesPerRow(const SolverOptions& options, const kernels::MatrixView& rows,
                        int class_count);

// Machines that are fitted at once, each to `rows_each` of the rows of some stacked matrices.
struct Workload {
  std::span<const kernels::MatrixView> parts;
  int64_t rows_each = 0;
  int64_t machines = 1;
};
DeviceDemand TrainingDemand(const Workload& work, int class_count, const SolverOptions& options);

}  // namespace ballast::svm
