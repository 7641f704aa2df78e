#include "core/model/predict/predictions.h"

#include <algorithm>
#include <span>

#include "base/status_macros.h"
#include "core/evaluate/class_scores.h"
#include "core/svm/calibration/probability.h"
#include "core/svm/spreading.h"

namespace ballast::model {
namespace {

constexpr int64_t kDecisionsAtOnce = 1 << 22;
// Each decision value is the sum of two parts, which are held beside it.
constexpr int64_t kBytesPerDecision = 3 * sizeof(double);

// `probabilities` is empty unless they are wanted.
int32_t ClassOf(const svm::Machine& machine, std::span<const double> decisions, bool likeliest,
                std::span<double> probabilities) {
  if (!probabilities.empty()) svm::Probabilities(machine, decisions, probabilities);
  if (machine.type == svm::Type::kOneClass) return decisions.front() > 0 ? 0 : 1;
  if (probabilities.empty() || !likeliest) return svm::Vote(decisions, machine.class_count());
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

}  // namespace

int64_t DecisionColumns(const Model& model, const PredictOptions& options) {
  if (options.class_scores && model.classes.size() > 2) return model.classes.size();
  return options.class_scores || options.decision_values ? model.machine.decision_count() : 0;
}

int64_t PredictionBytes(const Model& model, int64_t rows) {
  return std::min<double>(1.0 * rows * model.machine.decision_count(), kDecisionsAtOnce) *
         kBytesPerDecision;
}

absl::StatusOr<Predictions> PredictMatrix(kernels::Context& context, const Model& model,
                                          svm::Predictor& predictor,
                                          const kernels::MatrixView& rows,
                                          const PredictOptions& options, const Progress& progress) {
  const svm::Machine& machine = model.machine;
  const bool regressor = svm::IsRegressor(machine.type);
  const int64_t shares = options.probability && !regressor ? model.classes.size() : 0;
  const int64_t columns =
      machine.multi_label ? machine.decision_count() : DecisionColumns(model, options);
  const bool by_class = options.class_scores && machine.class_count() > 2;
  // Evaluations and explanations always add probabilities, which must not change their classes.
  const bool is_examined = options.class_scores || options.keep_labels;
  const bool likeliest = options.likeliest || (model.likeliest_with_probabilities && !is_examined);
  Predictions predictions;
  predictions.estimates.resize(regressor ? rows.rows : 0);
  predictions.classes.resize(regressor || machine.multi_label ? 0 : rows.rows);
  predictions.probabilities.resize(rows.rows * shares);
  predictions.decisions.resize(rows.rows * columns);
  const auto keep = [&](int64_t row, std::span<const double> decisions) {
    const auto own = std::span(predictions.decisions).subspan(row * columns, columns);
    if (by_class) {
      evaluate::ScoreClasses(decisions, own);
    } else {
      std::copy_n(decisions.begin(), columns, own.begin());
    }
    const auto probabilities = std::span(predictions.probabilities).subspan(row * shares, shares);
    if (regressor) {
      predictions.estimates[row] = decisions.front();
    } else if (machine.multi_label) {
      if (shares > 0) svm::Probabilities(machine, decisions, probabilities);
    } else {
      predictions.classes[row] = ClassOf(machine, decisions, likeliest, probabilities);
    }
  };
  RETURN_IF_ERROR(svm::SpreadDecisions(context, predictor, machine, model.support_vectors.view(),
                                       rows, progress, keep));
  return predictions;
}

Predictions ConstantPredictions(int64_t rows, const PredictOptions& options) {
  return {.classes = std::vector<int32_t>(rows, 0),
          .probabilities = std::vector<double>(options.probability ? rows : 0, 1)};
}

}  // namespace ballast::model
