#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "base/status_macros.h"
#include "core/svm/predict.h"
#include "core/svm/precision.h"
#include "core/svm/solver.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;

// The solver's usual tolerance: decision values are no more certain than that.
constexpr double kNoiseLimit = 1e-3;
// A block of rows is sent with the vectors, so it is large. These bound its memory and its time.
constexpr int64_t kMostBlockRows = 256 * kKiB;
constexpr int64_t kMostBlockSums = 8 * kMiB;
constexpr int64_t kMostCpuBlockRows = 16 * kKiB;
constexpr int64_t kDecisionsPerTask = 16 * kKiB;

bool AllFinite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

// Takes rows through a machine, in blocks that fit the device.
class Predictor {
 public:
  // Called on the pool's threads with each row's number and decision values.
  using Use = std::function<void(int64_t row, std::span<const double> decisions)>;

  Predictor(kernels::Context& context, const Machine& machine, const MatrixView& vectors)
      : context_(context),
        machine_(machine),
        vectors_(vectors),
        classes_(machine.class_count()),
        starts_(classes_ + 1) {
    std::inclusive_scan(machine.support_counts.begin(), machine.support_counts.end(),
                        starts_.begin() + 1);
    ForEachPair([&](int64_t /*pair*/, int64_t a, int64_t b) {
      length_ = std::max(length_, std::sqrt(Squares(a, b - 1) + Squares(b, a)));
    });
  }

  absl::Status Run(const MatrixView& rows, const Progress& progress, const Use& use) {
    int64_t block = std::min(context_.device().is_gpu ? kMostBlockRows : kMostCpuBlockRows,
                             CeilDiv(kMostBlockSums, SumsPerRow()));
    for (int64_t first = 0; first < rows.rows;) {
      RETURN_IF_ERROR(progress.Report(static_cast<double>(first) / rows.rows));
      block = std::min(block, rows.rows - first);
      const absl::Status status = Sum(rows.Slice(first, first + block));
      if (absl::IsResourceExhausted(status) && block > 1) {
        block /= 2;
        continue;
      }
      RETURN_IF_ERROR(status);
      Combine(first, block, use);
      first += block;
    }
    return progress.Report(1);
  }

 private:
  int64_t SumsPerRow() const { return classes_ * (classes_ - 1); }

  template <typename Function>
  void ForEachPair(const Function& function) const {
    for (int64_t a = 0, pair = 0; a < classes_; ++a) {
      for (int64_t b = a + 1; b < classes_; ++b) function(pair++, a, b);
    }
  }

  // Of one class's coefficients in one of their lines.
  double Squares(int64_t label, int64_t line) const {
    const double* begin = machine_.coefficients.data() + line * vectors_.rows + starts_[label];
    return std::inner_product(begin, begin + machine_.support_counts[label], begin, 0.0);
  }

  // Fills sums_.
  absl::Status Sum(const MatrixView& block) {
    const kernels::SvmRows rows(std::array{vectors_, block}, machine_.kernel.kind, context_.pool());
    ASSIGN_OR_RETURN(const kernels::Precision precision,
                     ChoosePrecision(rows, machine_.kernel, length_, kNoiseLimit));
    const int64_t sums = SumsPerRow() * block.rows;
    RETURN_IF_ERROR(CheckBudget(context_, "prediction",
                                context_.svm().Footprint(rows, precision, 0).rows +
                                    (sums + machine_.coefficients.size()) * sizeof(double)));
    ASSIGN_OR_RETURN(const auto resident, context_.svm().Load(rows, precision));
    sums_.resize(sums);
    return resident->Evaluate({.kernel = machine_.kernel,
                               .group_starts = starts_,
                               .outputs = machine_.class_count() - 1,
                               .weights = machine_.coefficients},
                              sums_);
  }

  void Combine(int64_t first, int64_t count, const Use& use) const {
    const int64_t pairs = machine_.rho.size();
    context_.pool().ForRanges(
        count, CeilDiv(kDecisionsPerTask, pairs), [&](int64_t begin, int64_t end) {
          std::vector<double> decisions(pairs);
          for (int64_t row = begin; row < end; ++row) {
            const auto sum = [&](int64_t label, int64_t line) {
              return sums_[(label * (classes_ - 1) + line) * count + row];
            };
            ForEachPair([&](int64_t pair, int64_t a, int64_t b) {
              decisions[pair] = sum(a, b - 1) + sum(b, a) - machine_.rho[pair];
            });
            use(first + row, decisions);
          }
        });
  }

  kernels::Context& context_;
  const Machine& machine_;
  const MatrixView& vectors_;
  const int64_t classes_;
  std::vector<int64_t> starts_;  // Of each class's vectors.
  double length_ = 0;            // Of the coefficients, in the pair where that is greatest.
  Buffer<double> sums_;
};

}  // namespace

absl::Status CheckMachine(const Machine& machine, const MatrixView& vectors) {
  RETURN_IF_ERROR(CheckKernel(machine.kernel));
  const std::vector<int64_t>& counts = machine.support_counts;
  const bool fits =
      counts.size() >= 2 && counts.size() <= kMaxClasses &&
      vectors.rows <= kernels::SvmRows::kMaxRows - kMostBlockRows &&
      std::ranges::all_of(counts, [&](int64_t n) { return n >= 0 && n <= vectors.rows; }) &&
      std::reduce(counts.begin(), counts.end()) == vectors.rows &&
      machine.coefficients.size() == (counts.size() - 1) * vectors.rows &&
      machine.rho.size() == PairCount(counts.size());
  if (!fits) {
    return absl::InvalidArgumentError(
        "the model is damaged: its classes, support vectors and coefficients do not match");
  }
  if (!AllFinite(machine.coefficients) || !AllFinite(machine.rho)) {
    return absl::InvalidArgumentError("the model is damaged: it holds a number that is not finite");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> Decide(kernels::Context& context, const Machine& machine,
                                           const MatrixView& vectors, const MatrixView& rows,
                                           const Progress& progress) {
  RETURN_IF_ERROR(CheckMachine(machine, vectors));
  std::vector<double> all(rows.rows * machine.rho.size());
  const auto keep = [&](int64_t row, std::span<const double> decisions) {
    std::ranges::copy(decisions, &all[row * decisions.size()]);
  };
  RETURN_IF_ERROR(Predictor(context, machine, vectors).Run(rows, progress, keep));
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
  RETURN_IF_ERROR(CheckMachine(machine, vectors));
  std::vector<int32_t> classes(rows.rows);
  const auto vote = [&](int64_t row, std::span<const double> decisions) {
    classes[row] = Vote(decisions, machine.class_count());
  };
  RETURN_IF_ERROR(Predictor(context, machine, vectors).Run(rows, progress, vote));
  return classes;
}

}  // namespace ballast::svm
