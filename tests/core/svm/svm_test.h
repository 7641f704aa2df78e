#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/svm/predict.h"
#include "core/svm/solver.h"
#include "core/svm/train.h"
#include "tests/kernels/devices.h"
#include "tests/kernels/svm/reference.h"
#include "tests/support/status.h"

namespace ballast::svm {

struct Labelled {
  int class_count() const { return std::ranges::max(classes) + 1; }
  Examples examples(bool sparse = false) const {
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

inline constexpr std::array kTypes = {Type::kCSvc, Type::kNuSvc, Type::kOneClass, Type::kEpsilonSvr,
                                      Type::kNuSvr};

class SvmTest : public DeviceTest {
 protected:
  std::unique_ptr<Solver> SolverFor(const Examples& examples, const TrainOptions& options) {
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
