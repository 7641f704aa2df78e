#include "server/tasks/job_files.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/held_memory.h"
#include "core/runtime/memory.h"
#include "server/convert/options.h"
#include "server/tasks/compressed_files.h"
#include "server/tasks/parts_output.h"

namespace ballast::server {
namespace {

// The share of the first read phase that copying the input stands for.
constexpr double kCopyShare = 0.3;

absl::StatusOr<InputFiles> TakeInput(v1::Input& input, const TaskContext& storage) {
  switch (input.source_case()) {
    case v1::Input::kDatasetId: {
      ASSIGN_OR_RETURN(const std::vector<NamedFile> parts,
                       storage.inputs.Dataset(input.dataset_id()));
      return InputFiles::Stored(parts);
    }
    case v1::Input::kUri:
      if (const auto* copy = storage.inputs.CopyOf(input.uri())) return InputFiles::Stored(*copy);
      return InputFiles::AtUri(input.uri(), input.name(), storage.allowed);
    case v1::Input::kInlineData:
      return InputFiles::Inline(std::exchange(*input.mutable_inline_data(), {}),
                                input.name().empty() ? "the inline data" : input.name());
    case v1::Input::SOURCE_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError("the job has no input: set a dataset_id, a uri or inline_data");
}

}  // namespace

absl::StatusOr<JobFiles> JobFiles::Create(v1::JobSpec& spec, const TaskContext& storage) {
  ASSIGN_OR_RETURN(InputFiles input, TakeInput(*spec.mutable_input(), storage));
  return Create(spec, storage, std::move(input));
}

absl::StatusOr<JobFiles> JobFiles::Create(const v1::JobSpec& spec, const TaskContext& storage,
                                          InputFiles input) {
  JobFiles files(storage, std::move(input));
  ASSIGN_OR_RETURN(files.read_options_, FromWire(spec.input()));
  if (spec.has_output()) RETURN_IF_ERROR(files.TakeOutput(spec));
  return files;
}

absl::Status JobFiles::TakeOutput(const v1::JobSpec& spec) {
  const v1::Output& output = spec.output();
  partition_by_.assign(output.partition_by().begin(), output.partition_by().end());
  outputs_input_columns_ =
      spec.has_undersample() || (spec.has_oversample() && !spec.oversample().lineage());
  const bool is_folder = NamesFolder(output.uri()) || !partition_by_.empty();
  if (is_folder && !spec.has_oversample() && !spec.has_undersample() && !spec.has_predict() &&
      !spec.has_explain()) {
    return absl::InvalidArgumentError(
        "only oversample, undersample, predict and explain write a folder of parts; name one file");
  }
  ASSIGN_OR_RETURN(output_,
                   CallerOutput::Create(
                       output.uri(), storage_.inputs.caller(), storage_.allowed, storage_.owners,
                       is_folder ? CallerOutput::Kind::kFolder : CallerOutput::Kind::kFile));
  ASSIGN_OR_RETURN(sink_options_, FromWire(output_->name(), output.format(), output.compression()));
  sink_options_.spreadsheet_safe = output.spreadsheet_safe();
  if (is_folder) RETURN_IF_ERROR(CheckPartsOptions(sink_options_));
  RETURN_IF_ERROR(input_.CheckNotReplacedBy(output_->name()));
  return output_->CheckReplaceable();
}

absl::Status JobFiles::OpenOutput() { return has_output() ? output_->Open() : absl::OkStatus(); }

absl::StatusOr<std::shared_ptr<const io::Source>> JobFiles::OpenInput(Runtime& runtime,
                                                                      bool stores_copy) {
  Progress progress = runtime.BeginPhase(Phase::kRead);
  read_options_.memory_limit = MemoryShare(runtime, MemoryUse::kDecodedBlock);
  if (stores_copy) {
    ASSIGN_OR_RETURN(
        input_, input_.StoreCopy(storage_.folder, storage_.inputs, progress.Part(0, kCopyShare)));
    progress = progress.Part(kCopyShare, 1);
  }
  const io::HeldMemory held([&](int64_t bytes) {
    // The blocks that are decoded from those files need room beside them.
    const int64_t blocks = std::min(2 * bytes, runtime.host_memory_limit() / 4);
    return ReserveMemory(runtime, bytes + blocks, "the files that it has unpacked so far",
                         "save them as CSV or as plain Parquet, which are read in blocks");
  });
  ASSIGN_OR_RETURN(std::shared_ptr<const io::Source> source,
                   input_.OpenTable(read_options_, runtime.pool(), progress));
  for (const std::string& warning : source->warnings()) runtime.Warn(warning);
  // A wrong column is then found before the job's work, and not only when the rows are written.
  if (outputs_input_columns_) {
    RETURN_IF_ERROR(FindPartitionColumns(*source->schema(), partition_by_).status());
  }
  held_bytes_ = io::HeldBytes(*source);
  RETURN_IF_ERROR(runtime.ReserveHostMemory(held_bytes_));
  return source;
}

absl::StatusOr<std::shared_ptr<const ResultRows>> JobFiles::Deliver(ResultRows rows,
                                                                    Runtime& runtime) {
  if (!has_output()) {
    rows.memory_bytes += held_bytes_;
    return std::make_shared<const ResultRows>(std::move(rows));
  }
  const Progress progress = runtime.BeginPhase(Phase::kWrite);
  RETURN_IF_ERROR(output_->is_folder()
                      ? WriteParts(rows, partition_by_, output_->parts(), runtime.pool(), progress)
                      : rows.write(0, rows.rows, sink_options_, output_->stream(), progress));
  RETURN_IF_ERROR(progress.Report(1));  // The last chance to cancel.
  RETURN_IF_ERROR(output_->Commit());
  return nullptr;
}

absl::StatusOr<std::shared_ptr<const StoredFile>> JobFiles::Keep(std::string_view model) {
  ASSIGN_OR_RETURN(std::shared_ptr<StoredFile> stored,
                   storage_.folder.NewFile(storage_.inputs.caller()));
  RETURN_IF_ERROR(stored->Append(model));
  stored->Close();
  return stored;
}

absl::StatusOr<std::shared_ptr<const StoredFile>> JobFiles::Deliver(std::string_view model,
                                                                    Runtime& runtime) {
  return Deliver([&](const PieceSink& sink) { return sink(model); }, runtime);
}

absl::StatusOr<std::shared_ptr<const StoredFile>> JobFiles::Deliver(
    const std::function<absl::Status(const PieceSink&)>& write, Runtime& runtime) {
  const Progress progress = runtime.BeginPhase(Phase::kWrite);
  ASSIGN_OR_RETURN(std::shared_ptr<StoredFile> stored,
                   storage_.folder.NewFile(storage_.inputs.caller()));
  const auto to_output = [&](std::string_view piece) {
    return io::FromArrow(output_->stream().Write(piece.data(), piece.size()));
  };
  RETURN_IF_ERROR(write([&](std::string_view piece) {
    return runtime.pool().ForEach(has_output() ? 2 : 1, [&](int64_t copy) {
      return copy == 0 ? stored->Append(piece) : CompressPiece(piece, sink_options_, to_output);
    });
  }));
  stored->Close();
  if (has_output()) {
    RETURN_IF_ERROR(progress.Report(1));
    RETURN_IF_ERROR(output_->Commit());
  }
  return stored;
}

}  // namespace ballast::server
