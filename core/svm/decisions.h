// A machine's decision values, from a device's sums.

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "core/svm/solver.h"
#include "core/svm/train.h"
#include "kernels/launch_size.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// Takes rows through a machine, in blocks that fit the device.
class Decider {
 public:
  static constexpr int64_t kMostBlockRows = 1 << 20;

  // Evaluates ExpansionFor the `count` rows from `first` on. It is never asked for more than
  // `most`, which falls after ResourceExhausted and never rises. `stop` is for the device.
  using Sum = std::function<absl::Status(int64_t first, int64_t count, int64_t most,
                                         std::span<double> sums, const Progress& stop)>;

  // `vectors` gives the number among the device's rows of each support vector. `machine` must
  // outlive this.
  Decider(kernels::Context& context, const Machine& machine, Buffer<int32_t> vectors);

  // The Euclidean length of the coefficients, in the decision value where that is greatest.
  double Length() const;
  // Valid until the next call.
  kernels::Expansion ExpansionFor(std::span<const int32_t> targets);

  // `row_length` is about how many values a row stores. `values` sizes the launches of `sum`.
  absl::Status Run(int64_t rows, int64_t row_length, const kernels::LaunchSize& values,
                   const Sum& sum, const Progress& progress, const UseDecisions& use);

 private:
  // Calls `function(decision, part)` for each decision value, where `part(of)` adds up `of(group,
  // line)` over the groups and lines of coefficients that it is made from.
  template <typename Function>
  void ForEachDecision(const Function& function) const;
  void Combine(int64_t first, int64_t count, const UseDecisions& use) const;

  kernels::Context& context_;
  const Machine& machine_;
  const Buffer<int32_t> vectors_;
  const int lines_;
  // A class has one group, or several if it is large, so that a few rows still fill the device.
  std::vector<kernels::Expansion::Group> groups_;
  std::vector<int32_t> first_groups_ = {0};  // Of each class, and then the number of groups.
  Buffer<double> sums_;
};

// Does the work of Solver::Decide for a solver that keeps its `rows` on the device as `resident`.
absl::Status DecideResident(kernels::Context& context, const kernels::SvmRows& rows,
                            kernels::ResidentRows& resident, const Fit& fit,
                            std::span<const int32_t> targets, const Progress& progress,
                            const UseDecisions& use);

// The device memory that this needs beside the rows. A type without classes counts as two.
int64_t LeastDecidingBytes(int64_t vectors, int64_t classes);

}  // namespace ballast::svm
