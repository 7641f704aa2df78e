#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/runtime/step_runtime.h"
#include "server/convert/options.h"
#include "server/jobs/task.h"
#include "server/tasks/job_files.h"

namespace ballast::server {

using SourcePtr = std::shared_ptr<const io::Source>;

// A kind of job that reads one table, and may write one file.
class TableTask : public Task {
 public:
  TableTask(v1::JobSpec spec, JobFiles files) : spec_(std::move(spec)), files_(std::move(files)) {}

  const v1::JobSpec& spec() const final { return spec_; }
  int64_t input_bytes() const final { return files_.input_bytes(); }

  absl::StatusOr<TaskResult> Run(Runtime& runtime) final {
    RETURN_IF_ERROR(files_.OpenOutput());
    RETURN_IF_ERROR(Prepare(runtime));
    ASSIGN_OR_RETURN(std::optional<TaskResult> early, WithoutTable(runtime));
    if (early) return *std::move(early);
    ASSIGN_OR_RETURN(const SourcePtr source, files_.OpenInput(runtime, RereadsInput()));
    StepRuntime beside_input(runtime, {.held_bytes = files_.held_bytes()});
    ASSIGN_OR_RETURN(TaskResult result, Process(source, beside_input));
    // A step that was cut short must not pass for a result. An output is checked as it is written.
    if (!files_.has_output()) RETURN_IF_ERROR(CheckCancelled());
    result.job_fields.mutable_spec()->mutable_input()->set_format(ToWire(source->stored_format()));
    return result;
  }

  absl::StatusOr<TaskResult> Validate(Runtime& runtime) final {
    RETURN_IF_ERROR(Prepare(runtime));
    ASSIGN_OR_RETURN(std::optional<TaskResult> early, WithoutTable(runtime));
    if (early) return *std::move(early);
    ASSIGN_OR_RETURN(const SourcePtr source, files_.OpenInput(runtime));
    TaskResult result;
    ASSIGN_OR_RETURN(result.job_fields, Check(*source, runtime));
    result.job_fields.mutable_spec()->mutable_input()->set_format(ToWire(source->stored_format()));
    return result;
  }

 protected:
  JobFiles& files() { return files_; }
  // Returns the last part of the input's name. A report shows no more, since it may be passed on.
  std::string InputTitle() const {
    std::string name = spec_.input().name().empty() ? files_.input().name() : spec_.input().name();
    while (name.size() > 1 && name.ends_with('/')) name.pop_back();
    return name.substr(name.rfind('/') + 1);
  }

 private:
  // Runs before the input is opened.
  virtual absl::Status Prepare(Runtime& /*runtime*/) { return absl::OkStatus(); }
  // Returns the job's result if its input turns out not to be a table.
  virtual absl::StatusOr<std::optional<TaskResult>> WithoutTable(Runtime& /*runtime*/) {
    return std::nullopt;
  }
  // Returns whether the result will read the input after the job has finished.
  virtual bool RereadsInput() { return false; }
  virtual absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) = 0;
  // Validates the job, and returns the fields that this adds to its record.
  virtual absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& runtime) = 0;

  const v1::JobSpec spec_;
  JobFiles files_;
};

}  // namespace ballast::server
