#include "server/convert/model_summary_to_proto.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "server/convert/model_options.h"
#include "server/convert/options.h"
#include "server/convert/summary_lists.h"
#include "server/convert/wire_text.h"

namespace ballast::server {
namespace {

constexpr int64_t kMaxListedPairs = 10'000;
constexpr int kMaxConfusedClasses = 100;
constexpr int kCurvePoints = 1000;

void AddTrainedClass(const model::TrainedClass& trained, v1::TrainSummary& wire) {
  v1::TrainSummary::Class& added = *wire.add_classes();
  added.set_label(WireText(trained.name));
  added.set_rows(trained.rows);
  added.set_rows_added(trained.rows_added);
  added.set_rows_removed(trained.rows_removed);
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

// `wire` is the summary of a training, a prediction or an evaluation.
template <typename Summary>
void AddCells(const model::CellCountsByColumn& cells, Summary& wire) {
  for (const auto& [index, counts] : cells) {
    v1::CellCounts& added = *wire.add_cells();
    added.set_column(WireText(counts.column));
    added.set_missing(counts.missing);
    added.set_rare(counts.rare);
  }
  Shorten(*wire.mutable_cells());
}

void SetFoldGroups(const model::FoldGroups& groups, v1::FoldGroups& wire) {
  for (const std::string& column : groups.columns) wire.add_columns(WireText(column));
  wire.set_copies(groups.copies);
  wire.set_time(WireText(groups.time));
  for (const std::string& column : groups.date_columns) wire.add_date_columns(WireText(column));
}

// The defaults that follow from the table, and that tuning shares with training.
void WriteTableDefaults(const model::TrainResult& result, v1::TrainOptions& wire) {
  if (result.model.label && !result.model.multi_label()) {
    wire.set_label(WireText(result.model.columns[*result.model.label]));
  }
  wire.set_scaling(ToWire(result.scaling));
  wire.set_epsilon(result.solver.epsilon);
  wire.set_tolerance(result.solver.tolerance);
}

v1::PredictSummary Summarize(const model::Scores& scores, const model::Model& model) {
  v1::PredictSummary wire;
  wire.set_rows(scores.rows);
  wire.set_type(ToWire(model.machine.type));
  wire.set_has_probabilities(model.machine.has_probabilities());
  wire.set_multi_label(model.multi_label());
  SetErrorScale(model.machine, wire);
  for (int index = 0; index < model.classes.size(); ++index) {
    v1::PredictSummary::Class& added = *wire.add_classes();
    added.set_label(WireText(model.classes[index]));
    added.set_predicted(scores.predicted[index]);
    if (scores.labels) {
      added.set_actual(scores.labels->actual[index]);
      added.set_correct(scores.labels->correct[index]);
    }
    if (!scores.confusion) continue;
    added.set_actual(scores.confusion->RowsOf(index));
    added.set_correct(scores.confusion->counts[index][index]);
  }
  Shorten(*wire.mutable_classes());
  if (scores.confusion) {
    wire.set_labelled_rows(scores.confusion->rows());
    wire.set_correct_rows(scores.confusion->correct());
  }
  if (scores.labels) {
    wire.set_labelled_rows(scores.labels->rows);
    wire.set_correct_rows(scores.labels->correct_rows);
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

void AddCurve(std::span<const evaluate::CurvePoint> curve, v1::EvaluateSummary& wire) {
  for (const evaluate::CurvePoint& point : evaluate::ThinCurve(curve, kCurvePoints)) {
    v1::EvaluateSummary::CurvePoint& added = *wire.add_curve();
    added.set_threshold(point.threshold);
    added.set_true_positives(point.true_positives);
    added.set_false_positives(point.false_positives);
  }
}

void AddLiftAndReliability(const model::Evaluation& result, v1::EvaluateSummary& wire) {
  for (const evaluate::ReliabilityBin& bin : result.reliability) {
    v1::EvaluateSummary::ReliabilityBin& added = *wire.add_reliability();
    added.set_rows(bin.rows);
    added.set_mean_probability(bin.mean_probability);
    added.set_positive_share(bin.positive_share);
  }
  if (result.curve.empty() || result.curve.back().true_positives == 0) return;
  for (const double share : evaluate::kTopShares) {
    const evaluate::TopRows top = evaluate::MeasureTop(result.curve, share);
    v1::EvaluateSummary::TopRows& added = *wire.add_lift();
    added.set_share(share);
    added.set_precision(top.precision);
    added.set_recall(top.recall);
    added.set_lift(top.lift);
  }
}

void AddLabels(const model::Evaluation& result, const table::Vocabulary& names,
               v1::EvaluateSummary& wire) {
  for (int index = 0; index < names.size(); ++index) {
    const model::Evaluation& own = result.labels[index];
    v1::EvaluateSummary::Label& added = *wire.add_labels();
    added.set_label(WireText(names[index]));
    added.set_rows(own.confusion[0][0] + own.confusion[0][1]);
    added.set_predicted(own.confusion[0][0] + own.confusion[1][0]);
    added.set_correct(own.confusion[0][0]);
    added.mutable_metrics()->insert(own.measures.begin(), own.measures.end());
  }
  Shorten(*wire.mutable_labels());
}

void AddCandidate(const tune::CandidateResult& entry, v1::TuneSummary& wire) {
  v1::TuneSummary::Candidate& added = *wire.add_candidates();
  if (entry.candidate.c) added.set_c(*entry.candidate.c);
  if (entry.candidate.gamma) added.set_gamma(*entry.candidate.gamma);
  added.set_remedy(entry.candidate.remedy.name());
  added.set_rows(entry.rows);
  added.set_fault(WireText(entry.fault));
  for (const auto& [name, score] : entry.scores) {
    v1::TuneSummary::Score& listed = (*added.mutable_metrics())[name];
    listed.set_mean(score.mean);
    listed.set_sd(score.sd);
    listed.set_folds(score.folds);
  }
}

}  // namespace

v1::Job SummaryToProto(const model::TrainResult& result, int64_t model_bytes) {
  const model::Model& model = result.model;
  v1::Job job;
  v1::TrainSummary& wire = *job.mutable_train();
  if (model.label) wire.set_label(WireText(model.columns[*model.label]));
  wire.set_rows(result.rows);
  wire.set_rows_unlabelled(result.unlabelled);
  wire.set_rows_added(result.rows_added);
  wire.set_rows_removed(result.rows_removed);
  wire.set_multi_label(model.multi_label());
  if (model.first_is_positive) wire.set_positive(WireText(model.classes[0]));
  AddCells(result.cells, wire);
  if (result.solver.folds > 0 || result.solver.probability) {
    SetFoldGroups(result.fold_groups, *wire.mutable_fold_groups());
  }
  wire.set_features(result.features);
  wire.set_objective(result.objective);
  wire.set_gap(result.gap);
  wire.set_iterations(result.iterations);
  wire.set_converged(result.converged);
  wire.set_support_vectors(result.support_vectors);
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
  for (const model::TrainedClass& each : result.classes) AddTrainedClass(each, wire);
  Shorten(*wire.mutable_columns());
  Shorten(*wire.mutable_classes());

  v1::TrainOptions& options = *job.mutable_spec()->mutable_train();
  WriteTableDefaults(result, options);
  options.set_c(result.solver.c);
  options.set_gamma(model.machine.kernel.gamma);
  return job;
}

v1::Job SummaryToProto(const model::PredictResult& result, const model::Model& model) {
  v1::Job job;
  *job.mutable_predict() = Summarize(result.scores, model);
  job.mutable_predict()->set_bad_rows(result.bad_rows);
  AddCells(result.cells, *job.mutable_predict());
  return job;
}

v1::Job SummaryToProto(const model::Evaluation& result, const model::Model& model) {
  v1::Job job;
  v1::EvaluateSummary& wire = *job.mutable_evaluate();
  wire.set_rows(result.rows);
  wire.set_rows_unlabelled(result.unlabelled);
  AddCells(result.cells, wire);
  wire.mutable_metrics()->insert(result.measures.begin(), result.measures.end());
  if (model.multi_label()) {
    AddLabels(result, model.classes, wire);
    return job;
  }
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
  AddLiftAndReliability(result, wire);
  job.mutable_spec()->mutable_evaluate()->set_positive(wire.positive());
  return job;
}

v1::Job SummaryToProto(const tune::Result& result, int64_t model_bytes) {
  v1::Job job;
  v1::TuneSummary& wire = *job.mutable_tune();
  for (const tune::CandidateResult& entry : result.ranking) AddCandidate(entry, wire);
  Shorten(*wire.mutable_candidates());
  wire.set_metric(result.metric.key());
  if (result.threshold) wire.set_threshold(*result.threshold);
  wire.set_threshold_metric(result.threshold_purpose);
  wire.mutable_label_thresholds()->Assign(result.label_thresholds.begin(),
                                          result.label_thresholds.end());
  *wire.mutable_validation() = SummaryToProto(result.validation, result.trained.model).evaluate();
  *wire.mutable_model() = SummaryToProto(result.trained, model_bytes).train();
  SetFoldGroups(result.fold_groups, *wire.mutable_fold_groups());

  v1::TuneOptions& options = *job.mutable_spec()->mutable_tune();
  for (const tune::Remedy& remedy : result.remedies) options.add_remedies(remedy.name());
  options.set_folds(result.folds);
  options.set_metric(result.metric.name);
  options.set_positive(wire.validation().positive());
  WriteTableDefaults(result.trained, *options.mutable_train());
  return job;
}

v1::Job SummaryToProto(const model::ScaledRows& scaled) {
  v1::Job job;
  v1::ScaleSummary& wire = *job.mutable_scale();
  wire.set_rows(scaled.rows());
  wire.set_values_in(scaled.values_in());
  wire.set_values_out(scaled.values_out());
  return job;
}

}  // namespace ballast::server
