#include "core/svm/predict.h"

#include <algorithm>
#include <array>

#include "base/status_macros.h"
#include "core/svm/expansion/expansion_predictor.h"
#include "core/svm/linear/linear_predictor.h"

namespace ballast::svm {
namespace {

// The first that takes a machine applies it. The last takes every machine.
constexpr std::array<PredictorKind, 2> kPredictors = {MakeLinearPredictor, MakeExpansionPredictor};

}  // namespace

absl::StatusOr<std::unique_ptr<Predictor>> MakePredictor(const Machine& machine,
                                                         const kernels::MatrixView& vectors,
                                                         ThreadPool& pool) {
  RETURN_IF_ERROR(CheckMachine(machine, vectors));
  std::unique_ptr<Predictor> predictor;
  for (const PredictorKind make : kPredictors) {
    if (!predictor) predictor = make(machine, vectors, pool);
  }
  return predictor;
}

int32_t Vote(std::span<const double> decisions, int class_count) {
  std::array<int16_t, kMaxClasses> votes;
  std::fill_n(votes.begin(), class_count, 0);
  for (int a = 0, pair = 0; a < class_count; ++a) {
    for (int b = a + 1; b < class_count; ++b) ++votes[decisions[pair++] > 0 ? a : b];
  }
  return std::max_element(votes.begin(), votes.begin() + class_count) - votes.begin();
}

}  // namespace ballast::svm
