#include "core/svm/expansion/expansion_predictor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/decisions.h"
#include "core/svm/outliers.h"
#include "core/svm/precision.h"
#include "core/svm/resource_estimate.h"
#include "core/svm/solver.h"
#include "core/svm/work_limit.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;
using kernels::Precision;
using kernels::SvmRows;

// The solver's usual tolerance: decision values are no more certain than that.
constexpr double kNoiseLimit = 1e-3;
// New rows may lie somewhat further out than any support vector.
constexpr double kReachPerRadius = 1.5;
constexpr int64_t kRowsPerTask = 16 * kKiB;

Buffer<int32_t> Numbers(int32_t first, int64_t count) {
  Buffer<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

absl::Status CheckKernelValues(const MatrixView& vectors, const MatrixView& rows) {
  if (rows.rows == 0) return absl::OkStatus();
  for (int64_t vector = 0; vector < vectors.rows; ++vector) {
    if (SerialNumber(vectors, vector) < rows.columns) continue;
    return absl::InvalidArgumentError(absl::StrFormat(
        "the rows hold %d kernel values each, but the model needs that against training row %.0f",
        std::max<int64_t>(rows.columns - 1, 0), SerialNumber(vectors, vector)));
  }
  return absl::OkStatus();
}

// Adds up the kernel values of some rows against one set of support vectors.
class Expander {
 public:
  // `left_out` has each row's, as in SvmRows::Position. All must outlive this.
  Expander(kernels::Context& context, const Machine& machine, SvmRows& vectors,
           const MatrixView& rows, std::span<const double> left_out)
      : context_(context),
        kernel_(machine.kernel),
        rows_(rows),
        model_(vectors),
        left_out_(left_out),
        decider_(context, machine, Numbers(0, vectors.rows())),
        length_(decider_.Length()) {}

  const SvmRows& vectors() const { return model_; }

  // For rows up to `radius` from the centre.
  absl::StatusOr<Precision> Needed(double radius) {
    model_.set_room({.radius = radius});
    return Accuracy(model_, context_.device()).Choose(kernel_, {length_}, kNoiseLimit);
  }

  // Negative if float32 is enough for no row.
  double SingleReach() {
    const auto enough = [&](double radius) {
      return Needed(radius).value_or(Precision::kFloat64) == Precision::kFloat32;
    };
    const double radius = model_.radius();
    if (!enough(radius)) return -1;
    return enough(kReachPerRadius * radius) ? kReachPerRadius * radius : radius;
  }

  absl::Status Take(std::span<const int64_t> chosen, Precision precision, double radius,
                    const Progress& progress, const UseDecisions& use) {
    std::unique_ptr<kernels::ResidentRows> resident;
    kernels::LaunchSize values(KernelValuesAtOnce(context_.device(), model_, precision));
    const auto sum = [&](int64_t first, int64_t count, int64_t most, std::span<double> sums,
                         const Progress& stop) -> absl::Status {
      const Buffer<int32_t> targets = Numbers(model_.rows(), count);
      const kernels::Expansion expansion = decider_.ExpansionFor(targets);
      // Smaller blocks follow a failure, and their room should be smaller too.
      std::unique_ptr<kernels::ResidentRows> loaded = std::move(resident);
      if (!loaded) {
        const int64_t bytes =
            expansion.Bytes(sums.size() / count * most) + (most - count) * sizeof(int32_t);
        ASSIGN_OR_RETURN(loaded, Load(precision, radius, most, bytes));
      }
      const auto block = chosen.subspan(first, count);
      RETURN_IF_ERROR(loaded->LoadQueries(SvmRows(model_, rows_, block, context_.pool())));
      RETURN_IF_ERROR(EvaluateInLaunches(*loaded, expansion, sums, stop, values));
      resident = std::move(loaded);
      TakeInLeftOutColumns(block, sums);
      return absl::OkStatus();
    };
    return decider_.Run(
        chosen.size(), rows_.stored_values() / std::max<int64_t>(rows_.rows, 1), values, sum,
        progress, [&](int64_t i, std::span<const double> decisions) { use(chosen[i], decisions); });
  }

 private:
  // The support vectors, with room for any `count` of the rows.
  absl::StatusOr<std::unique_ptr<kernels::ResidentRows>> Load(Precision precision, double radius,
                                                              int64_t count, int64_t other_bytes) {
    const int64_t longest = std::min(LongestRow(rows_), model_.columns());
    model_.set_room({.rows = count,
                     .nonzeros = std::min(count * longest, rows_.stored_values()),
                     .radius = radius});
    RETURN_IF_ERROR(CheckBudget(context_, "prediction",
                                context_.svm().Footprint(model_, precision, 0).rows + other_bytes));
    return context_.svm().Load(model_, precision);
  }

  // Columns in which every vector is 0 add nothing to a dot product, and the same to each distance.
  void TakeInLeftOutColumns(std::span<const int64_t> block, std::span<double> sums) const {
    if (kernel_.kind != KernelKind::kRbf || kernel_.gamma == 0) return;
    context_.pool().ForRanges(block.size(), kRowsPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const double left_out = left_out_[block[i]];
        if (left_out == 0) continue;
        const double factor = std::exp(-kernel_.gamma * left_out);
        for (size_t at = i; at < sums.size(); at += block.size()) sums[at] *= factor;
      }
    });
  }

  kernels::Context& context_;
  const KernelFunction kernel_;
  const MatrixView rows_;
  SvmRows& model_;
  const std::span<const double> left_out_;
  Decider decider_;
  const double length_;
};

// A machine whose outlying support vectors have no weight, and lie at the centre. It gives the same
// decisions for the rows within `reach` of the centre.
struct InnerMachine {
  InnerMachine(const Machine& whole, const SvmRows& all, const Outliers& outliers, ThreadPool& pool)
      : machine(whole),
        vectors(
            all, outliers.rows, [&](int64_t column, double) { return all.centre(column); }, pool),
        reach(outliers.outer_radius - outliers.width) {
    for (size_t line = 0; line < machine.coefficients.size(); line += all.rows()) {
      for (const int64_t vector : outliers.rows) machine.coefficients[line + vector] = 0;
    }
  }

  Machine machine;
  SvmRows vectors;
  double reach;
};

// A row's decision values depend on the machine and the row alone. The support vectors settle the
// centre, the columns, the layout and a distance from the centre within which float32 is enough.
// The rows within it are taken in float32, and then the others in float64.
class ExpansionPredictor final : public Predictor {
 public:
  ExpansionPredictor(const Machine& machine, const MatrixView& vectors)
      : machine_(machine), vectors_(vectors) {}

  DeviceDemand Demand(const MatrixView& rows) const override {
    DeviceDemand demand = ResidentDemand(
        machine_.kernel.kind, std::array{vectors_, rows},
        LeastDecidingBytes(vectors_.rows, std::max<int64_t>(machine_.line_count(), 1) + 1));
    demand.operations = OperationsPerKernelValue(rows) * rows.rows * vectors_.rows;
    return demand;
  }

  absl::Status Decide(kernels::Context& context, const MatrixView& rows, const Progress& progress,
                      const UseDecisions& use) override {
    const KernelKind kind = machine_.kernel.kind;
    if (kind == KernelKind::kPrecomputed) {  // Its rows are wider than its vectors.
      RETURN_IF_ERROR(CheckKernelValues(vectors_, rows));
      measured_.emplace(std::array{vectors_, rows.Slice(0, 0)}, kind, context.pool());
    } else if (!measured_) {
      measured_.emplace(std::array{vectors_}, kind, context.pool());
    }
    Buffer<double> left_out(rows.rows);
    Expander all(context, machine_, *measured_, rows, left_out);
    const double reach = all.SingleReach();
    if (reach < 0 && !std::exchange(sought_outliers_, true)) {
      if (const auto outliers = FindOutliers(*measured_, machine_.kernel, context.pool())) {
        inner_.emplace(machine_, *measured_, *outliers, context.pool());
      }
    }
    if (!inner_) return Divide(all, reach, all, rows, left_out, context.pool(), progress, use);
    Expander inner(context, inner_->machine, inner_->vectors, rows, left_out);
    return Divide(inner, std::min(inner.SingleReach(), inner_->reach), all, rows, left_out,
                  context.pool(), progress, use);
  }

 private:
  // Gives the rows within `reach` to `single`, and the others to `wide`. Fills in `left_out`.
  static absl::Status Divide(Expander& single, double reach, Expander& wide, const MatrixView& rows,
                             std::span<double> left_out, ThreadPool& pool, const Progress& progress,
                             const UseDecisions& use) {
    const bool only_whole = single.vectors().IsSparseAndWhole(pool);
    Buffer<int64_t> order(rows.rows);
    Buffer<uint8_t> is_near(rows.rows);
    std::atomic<double> furthest = 0;  // Of the others.
    wide.vectors().Locate(rows, pool, [&](int64_t row, const SvmRows::Position& position) {
      order[row] = row;
      left_out[row] = position.left_out;
      is_near[row] = position.distance <= reach && (position.whole || !only_whole);
      if (is_near[row] != 0) return;
      for (double seen = furthest; seen < position.distance;) {
        if (furthest.compare_exchange_weak(seen, position.distance)) break;
      }
    });
    std::span<const int64_t> far;
    if (std::ranges::find(is_near, 0) != is_near.end()) {
      far = std::ranges::partition(order, [&](int64_t row) { return is_near[row] != 0; });
    }
    const std::span<const int64_t> near = std::span(order).first(order.size() - far.size());
    if (!far.empty()) RETURN_IF_ERROR(wide.Needed(furthest).status());
    const double share = far.empty() ? 1 : static_cast<double>(near.size()) / rows.rows;
    RETURN_IF_ERROR(single.Take(near, Precision::kFloat32, reach, progress.Part(0, share), use));
    return wide.Take(far, Precision::kFloat64, furthest, progress.Part(share, 1), use);
  }

  const Machine& machine_;
  const MatrixView vectors_;
  std::optional<SvmRows> measured_;  // The vectors, from the first call on.
  bool sought_outliers_ = false;
  std::optional<InnerMachine> inner_;  // If outliers would keep every row from float32.
};

}  // namespace

std::unique_ptr<Predictor> MakeExpansionPredictor(const Machine& machine, const MatrixView& vectors,
                                                  ThreadPool& /*pool*/) {
  return std::make_unique<ExpansionPredictor>(machine, vectors);
}

}  // namespace ballast::svm
