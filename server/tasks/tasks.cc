#include "server/tasks/tasks.h"

#include <utility>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/report/report.h"
#include "core/resample/plan.h"
#include "server/convert/options.h"
#include "server/convert/summary_to_proto.h"
#include "server/tasks/explain_task.h"
#include "server/tasks/inspect_task.h"
#include "server/tasks/model_tasks.h"
#include "server/tasks/table_task.h"
#include "server/tasks/tune_task.h"
#include "server/tasks/undersample_task.h"

namespace ballast::server {
namespace {

// Every description of a job repeats its spec, and must fit in a message.
constexpr int64_t kMaxSpecBytes = kMiB;

class OversampleTask final : public TableTask {
 public:
  OversampleTask(v1::JobSpec spec, JobFiles files, resample::Options options)
      : TableTask(std::move(spec), std::move(files)), options_(std::move(options)) {}

 private:
  bool RereadsInput() override { return !files().has_output(); }

  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    std::shared_ptr<resample::WholeFile> whole;
    if (files().has_output_file()) {
      whole =
          std::make_shared<resample::WholeFile>(files().sink_options(), files().output_stream());
    }
    ASSIGN_OR_RETURN(const std::shared_ptr<const resample::Plan> plan,
                     resample::MakePlan(source, options_, runtime, whole.get()));
    const auto write = [plan, whole, &pool = runtime.pool()](
                           int64_t begin, int64_t end, io::SinkOptions file,
                           arrow::io::OutputStream& out, const Progress& progress) {
      if (whole && whole->begun) return plan->Finish(*whole->begun, progress);
      return plan->Write(begin, end, std::move(file), out, pool, progress);
    };
    TaskResult result{.job_fields = SummaryToProto(plan->summary())};
    if (spec().report()) {
      ASSIGN_OR_RETURN(*result.job_fields.mutable_report(),
                       report::OnOversampling(InputTitle(), *source, options_, *plan, runtime));
    }
    ASSIGN_OR_RETURN(result.rows,
                     files().Deliver({plan->rows(), plan->memory_bytes(), write}, runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const resample::Estimate estimate,
                     resample::EstimatePlan(source, options_, runtime));
    v1::Job fields;
    fields.mutable_estimate()->set_host_bytes(estimate.host_memory_bytes);
    fields.mutable_estimate()->set_device_bytes(estimate.device.memory_bytes);
    return fields;
  }

  const resample::Options options_;
};

absl::StatusOr<std::unique_ptr<Task>> TaskOfKind(v1::JobSpec spec, const TaskContext& storage) {
  if (spec.report() && !spec.has_oversample() && !spec.has_undersample() && !spec.has_evaluate() &&
      !spec.has_tune() && !spec.has_explain()) {
    return absl::InvalidArgumentError(
        "only oversample, undersample, evaluate, explain and tune make a report");
  }
  if (spec.has_export_()) return MakeExportTask(std::move(spec), storage);
  ASSIGN_OR_RETURN(JobFiles files, JobFiles::Create(spec, storage));
  switch (spec.kind_case()) {
    case v1::JobSpec::kOversample: {
      ASSIGN_OR_RETURN(resample::Options options, Resolve(*spec.mutable_oversample()));
      return std::make_unique<OversampleTask>(std::move(spec), std::move(files),
                                              std::move(options));
    }
    case v1::JobSpec::kUndersample:
      return MakeUndersampleTask(std::move(spec), std::move(files));
    case v1::JobSpec::kTrain:
      return MakeTrainTask(std::move(spec), std::move(files));
    case v1::JobSpec::kScale:
      return MakeScaleTask(std::move(spec), std::move(files), storage);
    case v1::JobSpec::kPredict:
      return MakePredictTask(std::move(spec), std::move(files), storage);
    case v1::JobSpec::kEvaluate:
      return MakeEvaluateTask(std::move(spec), std::move(files), storage);
    case v1::JobSpec::kExplain:
      return MakeExplainTask(std::move(spec), std::move(files), storage);
    case v1::JobSpec::kTune:
      return MakeTuneTask(std::move(spec), std::move(files));
    case v1::JobSpec::kInspect:
      return MakeInspectTask(std::move(spec), std::move(files));
    case v1::JobSpec::kExport:
    case v1::JobSpec::KIND_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError(
      "the job is of no kind that this daemon knows: set one, such as oversample or train");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Task>> MakeTask(v1::JobSpec spec, const TaskContext& storage) {
  if (spec.device().empty()) spec.set_device("auto");
  ASSIGN_OR_RETURN(std::unique_ptr<Task> task, TaskOfKind(std::move(spec), storage));
  if (task->spec().ByteSizeLong() > kMaxSpecBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a job's options may take at most ", kMaxSpecBytes, " bytes"));
  }
  return task;
}

}  // namespace ballast::server
