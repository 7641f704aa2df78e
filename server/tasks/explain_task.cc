#include "server/tasks/explain_task.h"

#include <utility>

#include "base/status_macros.h"
#include "core/explain/explain.h"
#include "core/report/explanation_report.h"
#include "server/convert/options.h"
#include "server/convert/summary_lists.h"
#include "server/convert/wire_text.h"
#include "server/jobs/results/table_rows.h"
#include "server/tasks/model_input.h"

namespace ballast::server {
namespace {

// Validates the options, and writes the defaults into the fields that `wire` leaves open.
absl::StatusOr<explain::Options> ResolveExplain(v1::ExplainOptions& wire) {
  explain::Options options = {.target = wire.target(),
                              .metric = wire.metric(),
                              .seed = wire.seed(),
                              .keep = {wire.keep().begin(), wire.keep().end()},
                              .fields = FieldsOf(wire)};
  options.null_for_bad_rows = wire.bad_rows() == v1::PredictOptions::BAD_ROWS_NULL;
  if (wire.has_repeats()) options.repeats = wire.repeats();
  if (wire.has_sample_rows()) options.sample_rows = wire.sample_rows();
  if (wire.has_contributions()) options.contributions = wire.contributions();
  if (wire.has_top()) options.top = wire.top();
  if (wire.has_reasons()) options.reasons = wire.reasons();
  if (wire.has_permutations()) options.permutations = wire.permutations();
  RETURN_IF_ERROR(explain::Validate(options));
  wire.set_repeats(options.repeats);
  wire.set_sample_rows(options.sample_rows);
  wire.set_contributions(options.contributions);
  wire.set_reasons(options.reasons);
  return options;
}

void SummarizeExplanation(const explain::Explanation& found, v1::ExplainSummary& wire) {
  wire.set_rows(found.rows);
  wire.set_bad_rows(found.bad_rows);
  wire.set_target(WireText(found.target));
  if (found.mean_score) wire.set_mean_score(*found.mean_score);
  wire.set_metric(found.importances.metric);
  if (found.importances.baseline) wire.set_baseline(*found.importances.baseline);
  wire.set_rows_measured(found.importances.rows);
  for (const int32_t column : found.ranking) {
    v1::ExplainSummary::ColumnImportance& added = *wire.add_columns();
    added.set_name(WireText(found.columns[column].name));
    added.set_importance(found.importances.means[column]);
    added.set_importance_sd(found.importances.deviations[column]);
    if (!found.contributions) continue;
    added.set_mean_contribution(found.contributions->sizes[column]);
    added.set_standard_error(found.contributions->errors[column]);
  }
  Shorten(*wire.mutable_columns());
  wire.set_columns_omitted(found.columns.size() - wire.columns_size());
  if (!found.contributions) return;
  wire.set_rows_explained(found.contributions->rows);
  wire.set_permutations(found.contributions->permutations);
  wire.set_typical_contribution(found.contributions->typical_size);
  wire.set_standard_error(found.contributions->typical_error);
}

class ExplainTask final : public ScoringTask {
 public:
  ExplainTask(v1::JobSpec spec, JobFiles files, InputFiles model, explain::Options options)
      : ScoringTask(std::move(spec), std::move(files), std::move(model)),
        options_(std::move(options)) {}

 private:
  io::ExpectedTable ExpectedBy(const model::Model& model) const override {
    return explain::ExpectedTableFor(model, options_);
  }

  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    const model::Model model = TakeLoadedModel();
    ASSIGN_OR_RETURN(const explain::Explanation found,
                     explain::Explain(model, *source, options_, runtime));
    TaskResult result;
    SummarizeExplanation(found, *result.job_fields.mutable_explain());
    if (spec().report()) {
      result.job_fields.set_report(report::OnExplanation(InputTitle(), found, runtime));
    }
    if (found.table) {
      ASSIGN_OR_RETURN(result.rows, files().Deliver(RowsOf(found.table, runtime.pool()), runtime));
    }
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& /*source*/, Runtime& /*runtime*/) override {
    RETURN_IF_ERROR(explain::CheckOptions(TakeLoadedModel(), options_));
    return v1::Job();
  }

  const explain::Options options_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Task>> MakeExplainTask(v1::JobSpec spec, JobFiles files,
                                                      const TaskContext& storage) {
  ASSIGN_OR_RETURN(explain::Options options, ResolveExplain(*spec.mutable_explain()));
  options.examples = spec.report();
  if (files.has_output() && !options.contributions) {
    return absl::InvalidArgumentError("an explanation has an output only with `contributions`");
  }
  ASSIGN_OR_RETURN(InputFiles model, TakeModel(*spec.mutable_explain()->mutable_model(), storage));
  RETURN_IF_ERROR(model.CheckNotReplacedBy(files.output_path()));
  return std::make_unique<ExplainTask>(std::move(spec), std::move(files), std::move(model),
                                       std::move(options));
}

}  // namespace ballast::server
