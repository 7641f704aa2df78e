#include "server/tasks/undersample_task.h"

#include <utility>

#include "base/status_macros.h"
#include "core/report/undersampling_report.h"
#include "core/undersample/plan.h"
#include "server/convert/options.h"
#include "server/convert/summary_to_proto.h"
#include "server/tasks/table_task.h"

namespace ballast::server {
namespace {

class UndersampleTask final : public TableTask {
 public:
  UndersampleTask(v1::JobSpec spec, JobFiles files, undersample::Options options)
      : TableTask(std::move(spec), std::move(files)), options_(std::move(options)) {}

 private:
  bool RereadsInput() override { return !files().has_output(); }

  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const std::shared_ptr<const undersample::Plan> plan,
                     undersample::MakePlan(source, options_, runtime));
    const auto write = [plan, &pool = runtime.pool()](
                           int64_t begin, int64_t end, io::SinkOptions file,
                           arrow::io::OutputStream& out, const Progress& progress) {
      return plan->Write(begin, end, std::move(file), out, pool, progress);
    };
    TaskResult result{.job_fields = UndersamplingToProto(plan->summary())};
    if (spec().report()) {
      ASSIGN_OR_RETURN(*result.job_fields.mutable_report(),
                       report::OnUndersampling(InputTitle(), *source, options_, *plan, runtime));
    }
    ASSIGN_OR_RETURN(result.rows,
                     files().Deliver({plan->rows(), plan->memory_bytes(), write}, runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const resample::Estimate estimate,
                     undersample::EstimatePlan(source, options_, runtime));
    v1::Job fields;
    fields.mutable_estimate()->set_host_bytes(estimate.host_memory_bytes);
    fields.mutable_estimate()->set_device_bytes(estimate.device.memory_bytes);
    return fields;
  }

  const undersample::Options options_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Task>> MakeUndersampleTask(v1::JobSpec spec, JobFiles files) {
  ASSIGN_OR_RETURN(undersample::Options options, Resolve(*spec.mutable_undersample()));
  return std::make_unique<UndersampleTask>(std::move(spec), std::move(files), std::move(options));
}

}  // namespace ballast::server
