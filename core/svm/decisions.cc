#include "core/svm/decisions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/work_limit.h"

namespace ballast::svm {
namespace {

// A block of rows is sent with the coefficients, so it is large. These bound its memory and time.
constexpr int64_t kMostBlockSums = 8 * kMiB;
constexpr double kMostCpuOperations = 5e9;  // These two are for each compute unit.
constexpr double kMostGpuOperations = 5e10;
constexpr double kLeastCpuBlockRows = 256;
constexpr double kLeastGpuBlockRows = 8192;
constexpr int64_t kDecisionsPerTask = 16 * kKiB;
constexpr int64_t kLeastGroupVectors = 64 * kKiB;
constexpr int64_t kMostGroupsPerClass = 16;

}  // namespace

Decider::Decider(kernels::Context& context, const Machine& machine, Buffer<int32_t> vectors)
    : context_(context),
      machine_(machine),
      vectors_(std::move(vectors)),
      lines_(machine.line_count()) {
  int64_t start = 0;
  for (const int64_t count : machine.support_counts) {
    const int64_t parts = std::clamp<int64_t>(count / kLeastGroupVectors, 1, kMostGroupsPerClass);
    for (int64_t part = 0; part < parts; ++part) {
      const int32_t size = count * (part + 1) / parts - count * part / parts;
      groups_.push_back({.kernel = machine.kernel, .terms = {start, size}});
      start += size;
    }
    first_groups_.push_back(groups_.size());
  }
}

template <typename Function>
void Decider::ForEachDecision(const Function& function) const {
  const auto total = [&](const auto& of, int64_t label, int64_t line) {
    double sum = 0;
    for (int64_t g = first_groups_[label]; g < first_groups_[label + 1]; ++g) sum += of(g, line);
    return sum;
  };
  for (int64_t line = 0; !machine_.has_pairs() && line < lines_; ++line) {
    function(line, [&](const auto& of) { return total(of, 0, line); });
  }
  for (int64_t a = 0, pair = 0; a < machine_.class_count(); ++a) {
    for (int64_t b = a + 1; b < machine_.class_count(); ++b) {
      function(pair++, [&](const auto& of) { return total(of, a, b - 1) + total(of, b, a); });
    }
  }
}

double Decider::Length() const {
  const auto squares = [&](int64_t group, int64_t line) {
    const auto [start, size] = groups_[group].terms;
    const double* begin = machine_.coefficients.data() + line * vectors_.size() + start;
    return std::inner_product(begin, begin + size, begin, 0.0);
  };
  double largest = 0;
  ForEachDecision(
      [&](int64_t /*decision*/, const auto& part) { largest = std::max(largest, part(squares)); });
  return std::sqrt(largest);
}

kernels::Expansion Decider::ExpansionFor(std::span<const int32_t> targets) {
  for (kernels::Expansion::Group& group : groups_) group.targets.size = targets.size();
  return {.groups = groups_,
          .terms = vectors_,
          .targets = targets,
          .outputs = lines_,
          .weights = machine_.coefficients};
}

absl::Status Decider::Run(int64_t rows, int64_t row_length, const kernels::LaunchSize& values,
                          const Sum& sum, const Progress& progress, const UseDecisions& use) {
  const int64_t sums_per_row = lines_ * std::ssize(groups_);
  const bool gpu = context_.device().is_gpu;
  const double per_row = (kOperationsPerValue + row_length) * (1 + vectors_.size());
  const double operations =
      (gpu ? kMostGpuOperations : kMostCpuOperations) * context_.device().compute_units;
  int64_t block = std::clamp<double>(operations / per_row,
                                     gpu ? kLeastGpuBlockRows : kLeastCpuBlockRows, kMostBlockRows);
  block = std::min(block, CeilDiv(kMostBlockSums, std::max<int64_t>(sums_per_row, 1)));
  sums_.reserve(sums_per_row * std::min(block, rows));
  for (int64_t first = 0; first < rows;) {
    const Progress rest = progress.Part(static_cast<double>(first) / rows, 1);
    RETURN_IF_ERROR(rest.Report(0));
    block = std::min(block, rows - first);
    // A block that is one launch needs no copy of its sums.
    const double in_launch = values.work() / (1 + 1.0 * lines_ * vectors_.size());
    const int64_t count = std::min<double>(block, std::max(in_launch, kLeastGpuBlockRows));
    sums_.resize(sums_per_row * count);
    if (vectors_.empty() || sums_.empty()) {
      std::ranges::fill(sums_, 0);
    } else if (absl::Status status = sum(first, count, block, sums_, rest); !status.ok()) {
      if (!absl::IsResourceExhausted(status) || block == 1) return status;
      block /= 2;
      continue;
    }
    Combine(first, count, use);
    first += count;
  }
  return progress.Report(1);
}

void Decider::Combine(int64_t first, int64_t count, const UseDecisions& use) const {
  const int64_t grain = CeilDiv(kDecisionsPerTask, 1 + machine_.decision_count());
  context_.pool().ForRanges(count, grain, [&](int64_t begin, int64_t end) {
    std::vector<double> decisions(machine_.decision_count());
    for (int64_t row = begin; row < end; ++row) {
      const auto sum = [&](int64_t group, int64_t line) {
        return sums_[(group * lines_ + line) * count + row];
      };
      ForEachDecision([&](int64_t decision, const auto& part) {
        decisions[decision] = part(sum) - machine_.rho[decision];
      });
      use(first + row, decisions);
    }
  });
}

absl::Status DecideResident(kernels::Context& context, const kernels::SvmRows& rows,
                            kernels::ResidentRows& resident, const Fit& fit,
                            std::span<const int32_t> targets, const Progress& progress,
                            const UseDecisions& use) {
  Decider decider(context, fit.machine, {fit.support_rows.begin(), fit.support_rows.end()});
  kernels::LaunchSize values(KernelValuesAtOnce(context.device(), rows, fit.precision));
  const auto sum = [&](int64_t first, int64_t count, int64_t /*most*/, std::span<double> sums,
                       const Progress& stop) {
    return EvaluateInLaunches(resident, decider.ExpansionFor(targets.subspan(first, count)), sums,
                              stop, values);
  };
  return decider.Run(targets.size(), rows.nonzeros() / rows.rows(), values, sum, progress, use);
}

int64_t LeastDecidingBytes(int64_t vectors, int64_t classes) {
  const int64_t groups = classes + vectors / kLeastGroupVectors;
  return (vectors + 1) * sizeof(int32_t) + (vectors + groups) * (classes - 1) * sizeof(double);
}

}  // namespace ballast::svm
