#include "server/tasks/tune_task.h"

#include <string>
#include <utility>

#include "base/status_macros.h"
#include "core/model/formats/export.h"
#include "core/model/train/training_data.h"
#include "core/report/report.h"
#include "core/tune/tune.h"
#include "server/convert/model_options.h"
#include "server/convert/model_summary_to_proto.h"
#include "server/tasks/table_task.h"

namespace ballast::server {
namespace {

class TuneTask final : public TableTask {
 public:
  TuneTask(v1::JobSpec spec, JobFiles files, tune::Options options)
      : TableTask(std::move(spec), std::move(files)), options_(std::move(options)) {}

 private:
  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const tune::Result tuned, tune::Tune(*source, options_, runtime));
    ASSIGN_OR_RETURN(
        const std::string file,
        model::Export(tuned.trained.model, {.format = options_.train.format}, runtime));
    TaskResult result{.job_fields = SummaryToProto(tuned, file.size())};
    if (spec().report()) {
      ASSIGN_OR_RETURN(*result.job_fields.mutable_report(),
                       report::OnTuning(InputTitle(), *source, options_, tuned, runtime));
    }
    ASSIGN_OR_RETURN(result.model, files().Deliver(file, runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& /*runtime*/) override {
    RETURN_IF_ERROR(model::CheckColumns(source, options_.train.task, options_.train.columns));
    return v1::Job();
  }

  const tune::Options options_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Task>> MakeTuneTask(v1::JobSpec spec, JobFiles files) {
  ASSIGN_OR_RETURN(tune::Options options, Resolve(*spec.mutable_tune()));
  return std::make_unique<TuneTask>(std::move(spec), std::move(files), std::move(options));
}

}  // namespace ballast::server
