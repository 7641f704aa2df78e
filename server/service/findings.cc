#include "server/service/findings.h"

#include <string_view>

#include "arrow/table.h"

#include "base/arithmetic.h"
#include "server/jobs/wire_text.h"
#include "server/service/options.h"

namespace ballast::server {
namespace {

using Columns = google::protobuf::RepeatedPtrField<v1::Column>;

constexpr int64_t kMaxListedPairs = 10'000;
constexpr int64_t kMaxListBytes = kMiB;

void AddColumn(std::string_view name, table::Role role, Columns& columns) {
  v1::Column& column = *columns.Add();
  column.set_name(WireText(name));
  column.set_role(ToWire(role));
}

// Keeps a job within the 4 MiB that a client accepts, however wide its table.
template <typename Message>
void Shorten(google::protobuf::RepeatedPtrField<Message>& list) {
  constexpr int kFramingBytes = 3;
  int64_t bytes = 0;
  int kept = 0;
  for (; kept < list.size(); ++kept) {
    bytes += list[kept].ByteSizeLong() + kFramingBytes;
    if (bytes > kMaxListBytes) break;
  }
  list.DeleteSubrange(kept, list.size() - kept);
}

v1::OversampleSummary::LabelReason ToWire(oversample::LabelReason reason) {
  switch (reason) {
    case oversample::LabelReason::kRequested:
      return v1::OversampleSummary::REQUESTED;
    case oversample::LabelReason::kFormat:
      return v1::OversampleSummary::FORMAT;
    case oversample::LabelReason::kName:
      return v1::OversampleSummary::NAME;
    case oversample::LabelReason::kLast:
      return v1::OversampleSummary::LAST;
  }
  return v1::OversampleSummary::LABEL_REASON_UNSPECIFIED;
}

void AddClass(const oversample::ClassSummary& summary, v1::OversampleSummary& wire) {
  v1::OversampleSummary::Class& added = *wire.add_classes();
  added.set_label(WireText(summary.label));
  added.set_rows_in(summary.rows_before);
  added.set_rows_added(summary.rows_added);
  added.set_rows_removed(summary.rows_removed);
  if (summary.method) added.set_method(server::ToWire(*summary.method));
  added.set_k(summary.k);
}

void AddClass(const model::TrainedClass& trained, v1::TrainSummary& wire) {
  v1::TrainSummary::Class& added = *wire.add_classes();
  added.set_label(WireText(trained.name));
  added.set_rows(trained.rows);
  added.set_weight(trained.weight);
  added.set_support_vectors(trained.support_vectors);
  wire.set_support_vectors(wire.support_vectors() + trained.support_vectors);
}

}  // namespace

v1::Job Findings(const oversample::Summary& summary) {
  v1::Job job;
  v1::OversampleSummary& wire = *job.mutable_oversample();
  wire.set_label(WireText(summary.label));
  wire.set_label_reason(ToWire(summary.label_reason));
  wire.set_rows_in(summary.rows_in);
  wire.set_rows_unlabelled(summary.rows_unlabelled);
  wire.set_rows_added(summary.rows_added);
  wire.set_rows_removed(summary.rows_removed);
  wire.set_rows_out(summary.rows_out);
  for (const auto& [name, role] : summary.columns) AddColumn(name, role, *wire.mutable_columns());
  for (const oversample::ClassSummary& each : summary.classes) AddClass(each, wire);
  Shorten(*wire.mutable_columns());
  Shorten(*wire.mutable_classes());

  v1::OversampleOptions& options = *job.mutable_spec()->mutable_oversample();
  options.set_label(wire.label());
  options.set_categories(ToWire(summary.categories));
  return job;
}

v1::Job Findings(const model::TrainResult& result, int64_t model_bytes) {
  const model::Model& model = result.model;
  v1::Job job;
  v1::TrainSummary& wire = *job.mutable_train();
  wire.set_label(WireText(model.columns[model.label]));
  wire.set_rows(result.rows);
  wire.set_features(result.features);
  wire.set_objective(result.objective);
  wire.set_gap(result.gap);
  wire.set_iterations(result.iterations);
  wire.set_model_bytes(model_bytes);
  if (std::ssize(model.machine.rho) <= kMaxListedPairs) {
    wire.mutable_rho()->Assign(model.machine.rho.begin(), model.machine.rho.end());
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
  v1::PredictSummary& wire = *job.mutable_predict();
  wire.set_rows(result.table->num_rows());
  for (int index = 0; index < model.classes.size(); ++index) {
    v1::PredictSummary::Class& added = *wire.add_classes();
    added.set_label(WireText(model.classes[index]));
    added.set_predicted(result.predicted[index]);
    if (!result.confusion) continue;
    added.set_actual(result.confusion->RowsOf(index));
    added.set_correct(result.confusion->counts[index][index]);
  }
  Shorten(*wire.mutable_classes());
  if (result.confusion) {
    wire.set_labelled_rows(result.confusion->rows());
    wire.set_correct_rows(result.confusion->correct());
  }
  return job;
}

}  // namespace ballast::server
