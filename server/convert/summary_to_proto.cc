#include "server/convert/summary_to_proto.h"

#include "server/convert/options.h"
#include "server/convert/summary_lists.h"
#include "server/convert/wire_text.h"

namespace ballast::server {
namespace {

// For each list of what was found in the columns.
constexpr int64_t kMaxNotesBytes = kMaxListBytes / 8;

v1::OversampleSummary::LabelReason LabelReasonToWire(resample::LabelReason reason) {
  switch (reason) {
    case resample::LabelReason::kRequested:
      return v1::OversampleSummary::REQUESTED;
    case resample::LabelReason::kFormat:
      return v1::OversampleSummary::FORMAT;
    case resample::LabelReason::kName:
      return v1::OversampleSummary::NAME;
    case resample::LabelReason::kLast:
      return v1::OversampleSummary::LAST;
  }
  return v1::OversampleSummary::LABEL_REASON_UNSPECIFIED;
}

void AddClass(const resample::ClassSummary& summary, v1::OversampleSummary& wire) {
  v1::OversampleSummary::Class& added = *wire.add_classes();
  added.set_label(WireText(summary.label));
  added.set_rows_in(summary.rows_before);
  added.set_rows_added(summary.rows_added);
  added.set_rows_removed(summary.rows_removed);
  added.set_method(MethodToWire(summary.method));
  added.set_k(summary.k);
  if (!summary.range) return;
  added.set_low(summary.range->first);
  added.set_high(summary.range->second);
}

void AddColumnSummary(const resample::ColumnSummary& column, v1::OversampleSummary& wire) {
  server::AddColumn(column.name, column.role, *wire.mutable_columns());
  if (column.missing_cells > 0) {
    v1::OversampleSummary::MissingCells& missing = *wire.add_missing_cells();
    missing.set_column(WireText(column.name));
    missing.set_cells(column.missing_cells);
  }
  if (!column.codes.empty()) {
    v1::OversampleSummary::Codes& codes = *wire.add_codes();
    codes.set_column(WireText(column.name));
    codes.mutable_values()->Assign(column.codes.begin(), column.codes.end());
  }
}

}  // namespace

v1::Job SummaryToProto(const resample::Summary& summary) {
  v1::Job job;
  v1::OversampleSummary& wire = *job.mutable_oversample();
  wire.set_label(WireText(summary.label));
  wire.set_label_reason(LabelReasonToWire(summary.label_reason));
  wire.set_rows_in(summary.rows_in);
  wire.set_rows_unlabelled(summary.rows_unlabelled);
  wire.set_rows_added(summary.rows_added);
  wire.set_rows_removed(summary.rows_removed);
  wire.set_rows_out(summary.rows_out);
  wire.set_bases_searched(summary.bases_searched);
  for (const resample::Run& run : summary.runs) {
    v1::OversampleSummary::Run& added = *wire.add_runs();
    added.set_position(run.position);
    added.set_rows(run.rows);
  }
  for (const resample::ColumnSummary& column : summary.columns) AddColumnSummary(column, wire);
  for (const resample::ClassSummary& each : summary.classes) AddClass(each, wire);
  Shorten(*wire.mutable_columns());
  Shorten(*wire.mutable_classes());
  Shorten(*wire.mutable_missing_cells(), kMaxNotesBytes);
  Shorten(*wire.mutable_codes(), kMaxNotesBytes);

  v1::OversampleOptions& options = *job.mutable_spec()->mutable_oversample();
  options.set_method(MethodToWire(summary.method));
  if (summary.ratio) options.set_ratio(*summary.ratio);
  if (options.method() != v1::OversampleOptions::MLSMOTE) options.set_label(wire.label());
  options.set_categories(ToWire(summary.categories));
  if (summary.scaling) options.set_scaling(ToWire(*summary.scaling));
  return job;
}

v1::Job UndersamplingToProto(const resample::Summary& summary) {
  v1::Job job;
  v1::UndersampleSummary& wire = *job.mutable_undersample();
  wire.set_label(WireText(summary.label));
  wire.set_label_reason(LabelReasonToWire(summary.label_reason));
  wire.set_rows_in(summary.rows_in);
  wire.set_rows_unlabelled(summary.rows_unlabelled);
  wire.set_rows_removed(summary.rows_removed);
  wire.set_rows_out(summary.rows_out);
  for (const resample::ColumnSummary& column : summary.columns) {
    AddColumn(column.name, column.role, *wire.mutable_columns());
  }
  for (const resample::ClassSummary& each : summary.classes) {
    v1::UndersampleSummary::Class& added = *wire.add_classes();
    added.set_label(WireText(each.label));
    added.set_rows_in(each.rows_before);
    added.set_rows_removed(each.rows_removed);
  }
  Shorten(*wire.mutable_columns());
  Shorten(*wire.mutable_classes());

  v1::UndersampleOptions& options = *job.mutable_spec()->mutable_undersample();
  options.set_label(wire.label());
  if (summary.scaling) options.set_scaling(ToWire(*summary.scaling));
  return job;
}

}  // namespace ballast::server
