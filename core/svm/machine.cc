#include "core/svm/machine.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>

#include "base/status_macros.h"
#include "core/svm/decisions.h"
#include "core/svm/precision.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;

bool VectorsFit(const Machine& machine, int64_t vectors) {
  const std::vector<int64_t>& counts = machine.support_counts;
  const bool classifier = machine.has_pairs();
  const int64_t decisions = machine.decision_count();
  const bool decisions_fit =
      machine.multi_label ? IsClassifier(machine.type) && decisions >= 1 && decisions <= kMaxLabels
                          : decisions == PairCount(classifier ? counts.size() : 2);
  return !counts.empty() && counts.size() <= (classifier ? kMaxClasses : 1) &&
         vectors <= kernels::SvmRows::kMaxRows - Decider::kMostBlockRows &&
         std::ranges::all_of(counts, [&](int64_t n) { return n >= 0 && n <= vectors; }) &&
         std::reduce(counts.begin(), counts.end()) == vectors &&
         machine.coefficients.size() == machine.line_count() * vectors && decisions_fit;
}

bool ProbabilitiesFit(const Machine& machine) {
  if (!machine.has_probabilities()) return machine.prob_b.empty();
  const bool one_class = machine.type == Type::kOneClass;
  return machine.prob_a.size() == (one_class ? 0 : machine.rho.size()) &&
         machine.prob_b.size() == (IsClassifier(machine.type) ? machine.rho.size() : 0) &&
         machine.density_marks.size() == (one_class ? kDensityMarks : 0) &&
         std::ranges::is_sorted(machine.density_marks);
}

absl::Status Damaged(const std::string& how) {
  return absl::InvalidArgumentError("the model is damaged: " + how);
}

}  // namespace

double SerialNumber(const MatrixView& rows, int64_t row) {
  const int64_t at = rows.sparse() ? rows.row_starts[row] : row * rows.columns;
  const bool stored = rows.sparse() ? at < rows.row_starts[row + 1] && rows.value_columns[at] == 0
                                    : rows.columns > 0;
  return stored ? rows.Visit([&](const auto* values) -> double { return values[at]; }) : 0;
}

absl::Status CheckMachine(const Machine& machine, const MatrixView& vectors) {
  RETURN_IF_ERROR(CheckKernel(machine.kernel));
  if (!VectorsFit(machine, vectors.rows)) {
    return Damaged("its classes, support vectors and coefficients do not match");
  }
  const std::span<const double> arrays[] = {machine.coefficients, machine.rho, machine.prob_a,
                                            machine.prob_b, machine.density_marks};
  for (const std::span<const double> numbers : arrays) {
    if (!AllFinite(numbers)) return Damaged("it holds a number that is not finite");
  }
  if (!ProbabilitiesFit(machine)) return Damaged("its probabilities do not match its classes");
  if (machine.kernel.kind != KernelKind::kPrecomputed) return absl::OkStatus();
  for (int64_t vector = 0; vector < vectors.rows; ++vector) {
    const double serial = SerialNumber(vectors, vector);
    if (serial >= 1 && serial == std::trunc(serial)) continue;
    return Damaged("a support vector of its precomputed kernel has no serial number");
  }
  return absl::OkStatus();
}

}  // namespace ballast::svm
