#include "server/tasks/inspect_task.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

#include "core/io/arrow_status.h"
#include "core/model/formats/ballast/model_file.h"
#include "core/table/inspect.h"
#include "server/convert/model_description.h"
#include "server/convert/summary_lists.h"
#include "server/convert/wire_text.h"
#include "server/tasks/model_input.h"
#include "server/tasks/table_task.h"

namespace ballast::server {
namespace {

void Summarize(const table::Inspection& found, v1::InspectSummary& wire) {
  for (const table::Inspection::Column& column : found.columns) {
    v1::InspectSummary::ColumnSummary& added = *wire.add_columns();
    added.set_name(WireText(column.name));
    added.set_type(WireText(column.type));
    added.set_role(ToWire(column.role));
    added.set_missing(column.missing);
    added.set_size(column.size);
  }
  Shorten(*wire.mutable_columns());
  wire.set_columns_omitted(found.columns.size() - wire.columns_size());
  if (found.label) wire.set_label(WireText(found.columns[*found.label].name));
  if (found.classes.empty()) return;
  for (const table::Inspection::Class& each : found.classes) {
    v1::InspectSummary::ClassSize& added = *wire.add_classes();
    added.set_label(WireText(each.label));
    added.set_rows(each.rows);
  }
  Shorten(*wire.mutable_classes());
  wire.set_imbalance_ratio(1.0 * found.classes.front().rows / found.classes.back().rows);
}

// The guesses, as the options that would state them.
void StateDialect(const io::ReadOptions& dialect, v1::Input& input) {
  input.set_encoding(EncodingToWire(dialect.encoding));
  input.set_encoding_name(dialect.encoding);
  if (dialect.header) input.set_header(*dialect.header);
  if (dialect.delimiter) input.set_delimiter(WireText(std::string(1, *dialect.delimiter)));
}

class InspectTask final : public TableTask {
 public:
  using TableTask::TableTask;

 private:
  absl::StatusOr<std::optional<TaskResult>> WithoutTable(Runtime& runtime) override {
    if (spec().input().format() != v1::FORMAT_UNSPECIFIED) return std::nullopt;
    // If the input cannot be read, opening it as a table will say why.
    const std::string start = files().input().ReadStart(model::kRecognizedBytes).value_or("");
    const std::optional<int> version = model::RecognizeModel(start);
    if (!version) return std::nullopt;
    if (spec().inspect().ByteSizeLong() > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(InputTitle(),
                       " is a model, and `label`, `carry` and `categorical` are for a "
                       "table; leave them out"));
    }
    RETURN_IF_ERROR(runtime.BeginPhase(Phase::kRead).Report(0));
    ASSIGN_OR_RETURN(const std::string file, ReadModelFile(files().input(), runtime));
    const absl::StatusOr<model::Model> model = model::ParseModel(file);
    RETURN_IF_ERROR(io::Within(files().input().name(), model.status()));
    TaskResult result;
    v1::ModelDescription& described = *result.job_fields.mutable_inspect()->mutable_model();
    described = DescribeModel(*model);
    described.set_format_version(*version);
    described.set_model_bytes(file.size());
    return result;
  }

  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    TaskResult result;
    ASSIGN_OR_RETURN(result.job_fields, Check(*source, runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& runtime) override {
    const v1::InspectOptions& options = spec().inspect();
    const table::RoleOptions roles = {
        .carry = {options.carry().begin(), options.carry().end()},
        .categorical = {options.categorical().begin(), options.categorical().end()}};
    ASSIGN_OR_RETURN(
        const table::Inspection found,
        table::Inspect(source, options.label(), roles, runtime.BeginPhase(Phase::kRead)));
    for (const std::string& warning : found.warnings) runtime.Warn(warning);
    v1::Job fields;
    fields.mutable_inspect()->set_format(ToWire(source.stored_format()));
    fields.mutable_inspect()->set_rows(source.rows());
    Summarize(found, *fields.mutable_inspect());
    StateDialect(source.dialect(), *fields.mutable_spec()->mutable_input());
    return fields;
  }
};

}  // namespace

absl::StatusOr<std::unique_ptr<Task>> MakeInspectTask(v1::JobSpec spec, JobFiles files) {
  if (spec.has_output()) return absl::InvalidArgumentError("an inspect job has no output");
  return std::make_unique<InspectTask>(std::move(spec), std::move(files));
}

}  // namespace ballast::server
