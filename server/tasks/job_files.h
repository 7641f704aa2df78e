#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "core/io/sink.h"
#include "core/io/source.h"
#include "core/runtime/runtime.h"
#include "server/jobs/task.h"
#include "server/store/access/allow_list.h"
#include "server/store/access/caller_output.h"
#include "server/store/access/input_files.h"
#include "server/store/access/job_inputs.h"
#include "server/store/access/output_owners.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// Where a job finds its inputs and leaves its results. What it refers to outlives the task.
struct TaskContext {
  AllowList allowed;  // That of the job's caller.
  OutputOwners& owners;
  StateFolder& folder;
  JobInputs& inputs;
};

// The input table and the output of one job, whatever its kind. Not thread-safe.
class JobFiles {
 public:
  // Checks the input and the output, and holds on to the input. Inline data is moved out of `spec`.
  static absl::StatusOr<JobFiles> Create(v1::JobSpec& spec, const TaskContext& storage);
  // Does the same for a job whose input is not the spec's table.
  static absl::StatusOr<JobFiles> Create(const v1::JobSpec& spec, const TaskContext& storage,
                                         InputFiles input);

  const InputFiles& input() const { return input_; }
  int64_t input_bytes() const { return input_.bytes(); }
  bool has_output() const { return output_ != nullptr; }
  // Returns the output's path as the caller named it, or its URI, or an empty string if there is
  // none.
  std::string output_path() const { return has_output() ? output_->name() : ""; }

  // Returns whether the output is one file, which a job may begin to write before it delivers it.
  bool has_output_file() const { return has_output() && !output_->is_folder(); }
  const io::SinkOptions& sink_options() const { return sink_options_; }
  arrow::io::OutputStream& output_stream() { return output_->stream(); }

  // Creates the output, if there is one, so that a job which cannot write it fails before its work.
  // Nobody can see the output until it is delivered.
  absl::Status OpenOutput();
  // Makes OpenInput read the table as a model's training table was read.
  void Expect(std::shared_ptr<const io::ExpectedTable> table) {
    read_options_.expected = std::move(table);
  }
  // Begins the read phase, and passes on the table's warnings. With `stores_copy`, the table stays
  // as it is whatever becomes of the caller's files.
  absl::StatusOr<std::shared_ptr<const io::Source>> OpenInput(Runtime& runtime,
                                                              bool stores_copy = false);

  // Returns the memory that the open input holds, which OpenInput has reserved.
  int64_t held_bytes() const { return held_bytes_; }

  // Copies a further small input into the state folder, in the same way.
  absl::StatusOr<InputFiles> StoreCopy(const InputFiles& other) {
    return other.StoreCopy(storage_.folder, storage_.inputs, {});
  }

  // Writes the rows to the output and returns null, or returns them if there is no output.
  absl::StatusOr<std::shared_ptr<const ResultRows>> Deliver(ResultRows rows, Runtime& runtime);
  // Stores a file for ReadModel.
  absl::StatusOr<std::shared_ptr<const StoredFile>> Keep(std::string_view model);
  // Stores the file and also writes it to the output, compressed if that is asked for.
  absl::StatusOr<std::shared_ptr<const StoredFile>> Deliver(std::string_view model,
                                                            Runtime& runtime);
  // Does the same with a file that `write` hands over in pieces.
  using PieceSink = std::function<absl::Status(std::string_view piece)>;
  absl::StatusOr<std::shared_ptr<const StoredFile>> Deliver(
      const std::function<absl::Status(const PieceSink&)>& write, Runtime& runtime);

 private:
  JobFiles(TaskContext storage, InputFiles input)
      : storage_(std::move(storage)), input_(std::move(input)) {}

  absl::Status TakeOutput(const v1::JobSpec& spec);

  TaskContext storage_;
  InputFiles input_;
  io::ReadOptions read_options_;
  int64_t held_bytes_ = 0;  // What the open input keeps in memory.
  io::SinkOptions sink_options_;
  std::vector<std::string> partition_by_;
  bool outputs_input_columns_ =
      false;  // This says whether the output will have just the input's columns.
  std::unique_ptr<CallerOutput> output_;
};

}  // namespace ballast::server
