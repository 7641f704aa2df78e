// This finds and loads the model that a job reads.

#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/model/model.h"
#include "core/model/predict/trained_reading.h"
#include "server/tasks/table_task.h"

namespace ballast::server {

// Inline data is moved out of `model`.
absl::StatusOr<InputFiles> TakeModel(v1::ModelSource& model, const TaskContext& storage);

// Reads a small file whole, decompresses it, and reserves the memory to parse it.
absl::StatusOr<std::string> ReadModelFile(const InputFiles& file, Runtime& runtime);

// Reads and parses such a file. Errors name it.
template <typename T>
absl::StatusOr<T> Load(const InputFiles& file, absl::StatusOr<T> (&parse)(std::string_view),
                       Runtime& runtime) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadModelFile(file, runtime));
  absl::StatusOr<T> parsed = parse(bytes);
  RETURN_IF_ERROR(io::Within(file.name(), parsed.status()));
  return parsed;
}

// A job that applies a model to a table. The model comes first, as it says how to read the table.
class ScoringTask : public TableTask {
 public:
  ScoringTask(v1::JobSpec spec, JobFiles files, InputFiles model)
      : TableTask(std::move(spec), std::move(files)), model_file_(std::move(model)) {}

 protected:
  // Hands over the model, so that its memory is freed when the job's work ends.
  model::Model TakeLoadedModel() { return std::exchange(model_, {}); }

 private:
  virtual io::ExpectedTable ExpectedBy(const model::Model& model) const {
    return model::ExpectedTableOf(model);
  }

  absl::Status Prepare(Runtime& runtime) final;

  const InputFiles model_file_;
  model::Model model_;
};

}  // namespace ballast::server
