// Training and prediction on several devices, by core/runtime/spread.h. The results have the same
// bits as on the job's own device alone.

#pragma once

#include <memory>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/svm/machine.h"
#include "core/svm/predict.h"
#include "core/svm/solver.h"
#include "kernels/device.h"
#include "kernels/matrix.h"

namespace ballast::svm {

// Returns a solver of that kind which deals the problems of a large set out to the idle devices. A
// problem stays with the one that it starts from. The lifetimes are those of MakeSolver.
std::unique_ptr<Solver> MakeSpreadingSolver(kernels::Context& context, const SolverJob& job,
                                            const SolverKind& kind);

// Does the work of `predictor.Decide`, and shares many rows with the idle devices. The predictor is
// that of `machine` and `vectors`. After a fault of an extra device, `use` may get a row again.
absl::Status SpreadDecisions(kernels::Context& context, Predictor& predictor,
                             const Machine& machine, const kernels::MatrixView& vectors,
                             const kernels::MatrixView& rows, const Progress& progress,
                             const UseDecisions& use);

}  // namespace ballast::svm
