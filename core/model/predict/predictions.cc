#include "core/model/predict/predictions.h"

#include <algorithm>
#include <span>

#include "base/status_macros.h"
#include "core/evaluate/class_scores.h"
#include "core/svm/calibration/probability.h"
#include "core/svm/predict.h"

namespace ballast::model {
namespace {

constexpr int64_t kDecisionsPerSlice = 1 << 22;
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

// Appends the predictions on some rows, given their decision values.
void AppendPredictions(const Model& model, std::span<const double> decisions,
                       const PredictOptions& options, ThreadPool& pool, Predictions& predictions) {
  const int64_t scores =
      options.class_scores && model.classes.size() > 2 ? model.classes.size() : 0;
  if (scores == 0 && DecisionColumns(model, options) > 0) {
    predictions.decisions.insert(predictions.decisions.end(), decisions.begin(), decisions.end());
  }
  if (svm::IsRegressor(model.machine.type)) {
    predictions.estimates.insert(predictions.estimates.end(), decisions.begin(), decisions.end());
    return;
  }
  const int64_t width = model.machine.decision_count();
  const int64_t rows = decisions.size() / width;
  const int64_t first = predictions.classes.size();
  const int64_t shares = options.probability ? model.classes.size() : 0;
  const bool likeliest = options.likeliest || model.likeliest_with_probabilities;
  predictions.classes.resize(first + rows);
  predictions.probabilities.resize((first + rows) * shares);
  if (scores > 0) predictions.decisions.resize((first + rows) * scores);
  pool.ForRanges(rows, table::RowsPerTask(width), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      predictions.classes[first + row] =
          ClassOf(model.machine, decisions.subspan(row * width, width), likeliest,
                  std::span(predictions.probabilities).subspan((first + row) * shares, shares));
      if (scores == 0) continue;
      evaluate::ScoreClasses(
          decisions.subspan(row * width, width),
          std::span(predictions.decisions).subspan((first + row) * scores, scores));
    }
  });
}

}  // namespace

int64_t DecisionColumns(const Model& model, const PredictOptions& options) {
  if (options.class_scores && model.classes.size() > 2) return model.classes.size();
  return options.class_scores || options.decision_values ? model.machine.decision_count() : 0;
}

int64_t PredictionBytes(const Model& model, int64_t rows) {
  return std::min<double>(1.0 * rows * model.machine.decision_count(), kDecisionsPerSlice) *
         kBytesPerDecision;
}

absl::StatusOr<Predictions> PredictMatrix(kernels::Context& context, const Model& model,
                                          const kernels::MatrixView& rows,
                                          const PredictOptions& options, ThreadPool& pool,
                                          const Progress& progress) {
  const svm::Machine& machine = model.machine;
  const kernels::MatrixView vectors = model.support_vectors.view();
  Predictions predictions;
  if (svm::IsClassifier(machine.type) && DecisionColumns(model, options) == 0 &&
      !options.probability) {
    ASSIGN_OR_RETURN(predictions.classes, svm::Classify(context, machine, vectors, rows, progress));
    return predictions;
  }
  predictions.decisions.reserve(rows.rows * DecisionColumns(model, options));
  const int64_t slice = 1 + kDecisionsPerSlice / machine.decision_count();
  const auto total = static_cast<double>(rows.rows);
  for (int64_t begin = 0; begin < rows.rows; begin += slice) {
    const int64_t end = std::min(rows.rows, begin + slice);
    ASSIGN_OR_RETURN(const std::vector<double> decisions,
                     svm::Decide(context, machine, vectors, rows.Slice(begin, end),
                                 progress.Part(begin / total, end / total)));
    AppendPredictions(model, decisions, options, pool, predictions);
  }
  return predictions;
}

Predictions ConstantPredictions(int64_t rows, const PredictOptions& options) {
  return {.classes = std::vector<int32_t>(rows, 0),
          .probabilities = std::vector<double>(options.probability ? rows : 0, 1)};
}

}  // namespace ballast::model
