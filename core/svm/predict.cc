#include "core/svm/predict.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "absl/strings/str_format.h"

#include "base/status_macros.h"
#include "core/svm/decisions.h"
#include "core/svm/precision.h"
#include "core/svm/solver.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;

// The solver's usual tolerance: decision values are no more certain than that.
constexpr double kNoiseLimit = 1e-3;

std::vector<int32_t> Numbers(int32_t first, int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

absl::Status CheckRows(const Machine& machine, const MatrixView& vectors, const MatrixView& rows) {
  RETURN_IF_ERROR(CheckMachine(machine, vectors));
  if (machine.kernel.kind != KernelKind::kPrecomputed || rows.rows == 0) return absl::OkStatus();
  for (int64_t vector = 0; vector < vectors.rows; ++vector) {
    if (SerialNumber(vectors, vector) < rows.columns) continue;
    return absl::InvalidArgumentError(absl::StrFormat(
        "the rows hold %d kernel values each, but the model needs that against training row %.0f",
        std::max<int64_t>(rows.columns - 1, 0), SerialNumber(vectors, vector)));
  }
  return absl::OkStatus();
}

// Each block of rows goes to the device with the vectors, since they share a centre.
absl::Status DecideEach(kernels::Context& context, const Machine& machine,
                        const MatrixView& vectors, const MatrixView& rows, const Progress& progress,
                        const UseDecisions& use) {
  Decider decider(context, machine, Numbers(0, vectors.rows));
  const double length = decider.Length();
  const auto sum = [&](int64_t first, int64_t count, std::span<double> sums) -> absl::Status {
    const kernels::SvmRows both(std::array{vectors, rows.Slice(first, first + count)},
                                machine.kernel.kind, context.pool());
    ASSIGN_OR_RETURN(
        const kernels::Precision precision,
        Accuracy(both, context.device()).Choose(machine.kernel, {length}, kNoiseLimit));
    const std::vector<int32_t> targets = Numbers(vectors.rows, count);
    const kernels::Expansion expansion = decider.ExpansionFor(targets);
    RETURN_IF_ERROR(CheckBudget(
        context, "prediction",
        context.svm().Footprint(both, precision, 0).rows + expansion.Bytes(sums.size())));
    ASSIGN_OR_RETURN(const auto resident, context.svm().Load(both, precision));
    return resident->Evaluate(expansion, sums);
  };
  return decider.Run(rows.rows, rows.stored_values() / std::max<int64_t>(rows.rows, 1), sum,
                     progress, use);
}

}  // namespace

absl::StatusOr<std::vector<double>> Decide(kernels::Context& context, const Machine& machine,
                                           const MatrixView& vectors, const MatrixView& rows,
                                           const Progress& progress) {
  RETURN_IF_ERROR(CheckRows(machine, vectors, rows));
  std::vector<double> all(rows.rows * machine.decision_count());
  const auto keep = [&](int64_t row, std::span<const double> decisions) {
    std::ranges::copy(decisions, all.begin() + row * std::ssize(decisions));
  };
  RETURN_IF_ERROR(DecideEach(context, machine, vectors, rows, progress, keep));
  return all;
}

int32_t Vote(std::span<const double> decisions, int class_count) {
  std::array<int16_t, kMaxClasses> votes;
  std::fill_n(votes.begin(), class_count, 0);
  for (int a = 0, pair = 0; a < class_count; ++a) {
    for (int b = a + 1; b < class_count; ++b) ++votes[decisions[pair++] > 0 ? a : b];
  }
  return std::max_element(votes.begin(), votes.begin() + class_count) - votes.begin();
}

absl::StatusOr<std::vector<int32_t>> Classify(kernels::Context& context, const Machine& machine,
                                              const MatrixView& vectors, const MatrixView& rows,
                                              const Progress& progress) {
  RETURN_IF_ERROR(CheckRows(machine, vectors, rows));
  std::vector<int32_t> classes(rows.rows);
  const auto vote = [&](int64_t row, std::span<const double> decisions) {
    classes[row] = Vote(decisions, machine.class_count());
  };
  RETURN_IF_ERROR(DecideEach(context, machine, vectors, rows, progress, vote));
  return classes;
}

}  // namespace ballast::svm
