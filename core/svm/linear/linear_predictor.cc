#include "core/svm/linear/linear_predictor.h"

#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "core/svm/expansion/expansion_predictor.h"
#include "core/svm/linear/weights.h"

namespace ballast::svm {
namespace {

class LinearPredictor final : public Predictor {
 public:
  LinearPredictor(WeightMachine weights, ThreadPool& pool)
      : weights_(std::move(weights)),
        products_(MakeExpansionPredictor(weights_.machine, weights_.vectors(), pool)) {}

  DeviceDemand Demand(const kernels::MatrixView& rows) const override {
    return products_->Demand(rows);
  }

  absl::Status Decide(kernels::Context& context, const kernels::MatrixView& rows,
                      const Progress& progress, const UseDecisions& use) override {
    return products_->Decide(context, rows, progress, use);
  }

 private:
  const WeightMachine weights_;
  const std::unique_ptr<Predictor> products_;
};

}  // namespace

std::unique_ptr<Predictor> MakeLinearPredictor(const Machine& machine,
                                               const kernels::MatrixView& vectors,
                                               ThreadPool& pool) {
  if (machine.kernel.kind != KernelKind::kLinear) return nullptr;
  std::vector<int32_t> all(vectors.rows);
  std::iota(all.begin(), all.end(), 0);
  std::optional<WeightMachine> weights = ToWeights(machine, vectors, all, pool);
  if (!weights) return nullptr;
  return std::make_unique<LinearPredictor>(*std::move(weights), pool);
}

}  // namespace ballast::svm
