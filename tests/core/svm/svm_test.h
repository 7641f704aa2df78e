#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/svm/predict.h"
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
            .weights = weights};
  }

  TestRows rows;
  std::vector<int32_t> classes;
  std::vector<double> weights;
};

inline Labelled RandomExamples(int64_t count, const RowRecipe& recipe, int classes, uint64_t seed) {
  TestRows rows = RandomRows(count, recipe, seed);
  std::vector<int32_t> labels = NoisyClasses(rows, classes, seed);
  return {.rows = std::move(rows), .classes = std::move(labels)};
}

class SvmTest : public DeviceTest {
 protected:
  absl::StatusOr<std::vector<int32_t>> Predict(const Fit& fit, const Labelled& trained_on,
                                               const TestRows& rows) {
    return Classify(context(), fit.machine, trained_on.rows.Select(fit.support_rows).Dense(),
                    rows.Dense());
  }
};

}  // namespace ballast::svm
