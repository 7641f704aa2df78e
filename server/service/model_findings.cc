#include "server/service/model_findings.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "server/jobs/wire_text.h"
#include "server/service/listing.h"
#include "server/service/model_options.h"
#include "server/service/options.h"

namespace ballast::server {
namespace {

constexpr int64_t kMaxListedPairs = 10'000;
constexpr int kMaxConfusedClasses = 100;
constexpr int kCurvePoints = 1000;

void AddClass(const model::TrainedClass& trained, v1::TrainSummary& wire) {
  v1::TrainSummary::Class& added = *wire.add_classes();
  added.set_label(WireText(trained.name));
  added.set_rows(trained.rows);
  added.set_weight(trained.weight);
  added.set_support_vectors(trained.support_vectors);
}

void AddOutcome(const svm::Outcome& outcome, v1::TrainSummary& wire) {
  v1::TrainSummary::Outcome& added = *wire.add_outcomes();
  added.set_objective(outcome.objective);
  added.set_gap(outcome.gap);
  added.set_iterations(outcome.iterations);
  added.set_support_vectors(outcome.support_vectors);
  added.set_bounded_vectors(outcome.bounded_vectors);
  added.set_equivalent(outcome.equivalent);
}

// `wire` is the summary of a training or of a prediction.
template <typename Summary>
void SetErrorScale(const svm::Machine& machine, Summary& wire) {
  if (svm::IsRegressor(machine.type) && machine.has_probabilities()) {
    wire.set_error_scale(machine.prob_a.front());
  }
}

v1::PredictSummary Summarize(const model::Scores& scores, const model::Model& model) {
  v1::PredictSummary wire;
  wire.set_rows(scores.rows);
  wire.set_type(ToWire(model.machine.type));
  wire.set_has_probabilities(model.machine.has_probabilities());
  SetErrorScale(model.machine, wire);
  for (int index = 0; index < model.classes.size(); ++index) {
    v1::PredictSummary::Class& added = *wire.add_classes();
    added.set_label(WireText(model.classes[index]));
    added.set_predicted(scores.predicted[index]);
    if (!scores.confusion) continue;
    added.set_actual(scores.confusion->RowsOf(index));
    added.set_correct(scores.confusion->counts[index][index]);
  }
  Shorten(*wire.mutable_classes());
  if (scores.confusion) {
    wire.set_labelled_rows(scores.confusion->rows());
    wire.set_correct_rows(scores.confusion->correct());
  }
  if (scores.residuals) {
    wire.set_labelled_rows(scores.residuals->rows());
    wire.set_mean_squared_error(scores.residuals->mean_squared_error());
    if (const auto squared = scores.residuals->squared_correlation()) {
      wire.set_squared_correlation(*squared);
    }
  }
  return wire;
}

// Keeps the points that are a step apart along the ROC curve, and the last.
void AddCurve(std::span<const evaluate::CurvePoint> curve, v1::EvaluateSummary& wire) {
  double kept = -1;
  for (const evaluate::CurvePoint& point : curve) {
    const double along = point.true_positives / std::max<double>(curve.back().true_positives, 1) +
                         point.false_positives / std::max<double>(curve.back().false_positives, 1);
    if (along - kept < 2.0 / kCurvePoints && &point != &curve.back()) continue;
    kept = along;
    v1::EvaluateSummary::CurvePoint& added = *wire.add_curve();
    added.set_threshold(point.threshold);
    added.set_true_positives(point.true_positives);
    added.set_false_positives(point.false_positives);
  }
}

}  // namespace

v1::Job Findings(const model::TrainResult& result, int64_t model_bytes) {
  const model::Model& model = result.model;
  v1::Job job;
  v1::TrainSummary& wire = *job.mutable_train();
  if (model.label) wire.set_label(WireText(model.columns[*model.label]));
  wire.set_rows(result.rows);
  wire.set_features(result.features);
  wire.set_objective(result.objective);
  wire.set_gap(result.gap);
  wire.set_iterations(result.iterations);
  wire.set_converged(result.converged);
  wire.set_support_vectors(model.support_vectors.rows());
  wire.set_model_bytes(model_bytes);
  SetErrorScale(model.machine, wire);
  if (result.validation) *wire.mutable_validation() = Summarize(*result.validation, model);
  if (std::ssize(model.machine.rho) <= kMaxListedPairs) {
    wire.mutable_rho()->Assign(model.machine.rho.begin(), model.machine.rho.end());
    for (const svm::Outcome& outcome : result.outcomes) AddOutcome(outcome, wire);
  }
  for (size_t column = 0; column < model.columns.size(); ++column) {
    AddColumn(model.columns[column], result.roles[column], *wire.mutable_columns());
  }
  for (const model::TrainedClass& each : result.classes) AddClass(each, wire);
  Shorten(*wire.mutable_columns());
  Shorten(*wire.mutable_classes());

  v1::TrainOptions& options = *job.mutable_spec()->mutable_train();
  options.set_label(wire.label());
  options.set_scaling(ToWire(result.scaling));
  options.set_gamma(model.machine.kernel.gamma);
  return job;
}

v1::Job Findings(const model::PredictResult& result, const model::Model& model) {
  v1::Job job;
  *job.mutable_predict() = Summarize(result.scores, model);
  return job;
}

v1::Job Findings(const model::Evaluation& result, const model::Model& model) {
  v1::Job job;
  v1::EvaluateSummary& wire = *job.mutable_evaluate();
  wire.set_rows(result.rows);
  wire.mutable_metrics()->insert(result.measures.begin(), result.measures.end());
  if (result.positive) wire.set_positive(WireText(model.classes[*result.positive]));
  const int known = model.classes.size();
  for (int index = 0; index < std::ssize(result.confusion); ++index) {
    const std::vector<int64_t>& counts = result.confusion[index];
    const int64_t rows = std::reduce(counts.begin(), counts.end());
    if (index == known && rows == 0) break;
    v1::EvaluateSummary::Class& added = *wire.add_classes();
    if (index < known) added.set_label(WireText(model.classes[index]));
    added.set_rows(rows);
    if (known > kMaxConfusedClasses) continue;
    added.mutable_predicted_as()->Assign(counts.begin(), counts.begin() + known);
  }
  Shorten(*wire.mutable_classes());
  AddCurve(result.curve, wire);
  job.mutable_spec()->mutable_evaluate()->set_positive(wire.positive());
  return job;
}

v1::Job Findings(const model::ScaledRows& scaled) {
  v1::Job job;
  v1::ScaleSummary& wire = *job.mutable_scale();
  wire.set_rows(scaled.rows());
  wire.set_values_in(scaled.values_in());
  wire.set_values_out(scaled.values_out());
  return job;
}

}  // namespace ballast::server
