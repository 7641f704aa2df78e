#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "core/svm/predict.h"
#include "core/svm/solver.h"
#include "core/svm/train.h"
#include "tests/kernels/devices.h"
#include "tests/kernels/svm/reference.h"
#include "tests/support/status.h"

namespace ballast::svm {

// Returns the decision values of all the rows, row-major.
inline absl::StatusOr<std::vector<double>> Decide(kernels::Context& context, const Machine& machine,
                                                  const kernels::MatrixView& vectors,
                                                  const kernels::MatrixView& rows,
                                                  const Progress& progress = {}) {
  std::vector<double> all(rows.rows * machine.decision_count());
  const auto keep = [&](int64_t row, std::span<const double> decisions) {
    std::ranges::copy(decisions, all.begin() + row * std::ssize(decisions));
  };
  ASSIGN_OR_RETURN(const auto predictor, MakePredictor(machine, vectors, context.pool()));
  RETURN_IF_ERROR(predictor->Decide(context, rows, progress, keep));
  return all;
}

inline absl::StatusOr<std::vector<int32_t>> Classify(kernels::Context& context,
                                                     const Machine& machine,
                                                     const kernels::MatrixView& vectors,
                                                     const kernels::MatrixView& rows,
                                                     const Progress& progress = {}) {
  std::vector<int32_t> classes(rows.rows);
  const auto vote = [&](int64_t row, std::span<const double> decisions) {
    classes[row] = Vote(decisions, machine.class_count());
  };
  ASSIGN_OR_RETURN(const auto predictor, MakePredictor(machine, vectors, context.pool()));
  RETURN_IF_ERROR(predictor->Decide(context, rows, progress, vote));
  return classes;
}

struct Labelled {
  int class_count() const { return std::ranges::max(classes) + 1; }
  TrainingRows examples(bool sparse = false) const {
    return {.rows = sparse ? rows.Sparse() : rows.Dense(),
            .classes = classes,
            .class_count = class_count(),
            .weights = weights,
            .targets = targets};
  }

  TestRows rows;
  std::vector<int32_t> classes;
  std::vector<double> weights;
  std::vector<double> targets;
};

inline Labelled RandomExamples(int64_t count, const RowRecipe& recipe, int classes, uint64_t seed) {
  TestRows rows = RandomRows(count, recipe, seed);
  std::vector<int32_t> labels = NoisyClasses(rows, classes, seed);
  std::vector<double> targets(count);
  for (int64_t row = 0; row < count; ++row) {
    targets[row] = 3 + std::sin(rows[row][0]) + labels[row] / 2.0;
  }
  return {.rows = std::move(rows), .classes = std::move(labels), .targets = std::move(targets)};
}

// Puts some rows far out: two alone, and ten that are near one another in one column.
inline TestRows WithOutliers(const TestRows& rows) {
  std::vector<double> values;
  for (int64_t row = 0; row < rows.size(); ++row) {
    values.insert(values.end(), rows[row].begin(), rows[row].end());
  }
  values[5 * rows.columns() + 1] = 1e9;
  values[9 * rows.columns() + 2] = -3000.5;
  for (int64_t row = 20; row < 30; ++row) values[row * rows.columns() + 1] += 9999;
  return {rows.columns(), values};
}

inline constexpr std::array kTypes = {Type::kCSvc, Type::kNuSvc, Type::kOneClass, Type::kEpsilonSvr,
                                      Type::kNuSvr};

class SvmTest : public DeviceTest {
 protected:
  std::unique_ptr<Solver> SolverFor(const TrainingRows& examples, const SolverOptions& options) {
    return MakeSolver(context(),
                      {{{&examples.rows, 1}, examples.rows.rows}, examples.class_count, options});
  }

  absl::StatusOr<std::vector<int32_t>> Predict(const Fit& fit, const Labelled& trained_on,
                                               const TestRows& rows) {
    return Classify(context(), fit.machine, trained_on.rows.Select(fit.support_rows).Dense(),
                    rows.Dense());
  }

  absl::StatusOr<std::vector<double>> Decisions(const Fit& fit, const Labelled& trained_on,
                                                const TestRows& rows) {
    return Decide(context(), fit.machine, trained_on.rows.Select(fit.support_rows).Sparse(),
                  rows.Dense());
  }
};

}  // namespace ballast::svm
