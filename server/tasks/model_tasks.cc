#include "server/tasks/model_tasks.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/model/formats/ballast/model_file.h"
#include "core/model/formats/export.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/predict/predict.h"
#include "core/model/predict/trained_reading.h"
#include "core/model/train/training_data.h"
#include "core/report/report.h"
#include "core/runtime/memory.h"
#include "server/convert/model_options.h"
#include "server/convert/model_summary_to_proto.h"
#include "server/jobs/results/table_rows.h"
#include "server/tasks/compressed_files.h"
#include "server/tasks/table_task.h"

namespace ballast::server {
namespace {

// A file, and what is parsed from it, take up to this many times its size.
constexpr double kParsedBytesPerByte = 5;

// In LIBSVM's text, a word or a line ending can be as short as two bytes, and yet each becomes a
// number that is copied once.
constexpr double kParsedBytesPerWord = 2 * sizeof(double);

// Returns the memory that a file and what is parsed from it take together.
double BytesToParse(std::string_view file) {
  const double usual = kParsedBytesPerByte * file.size();
  if (!model::LooksLikeLibsvmModel(file)) return usual;
  const int64_t words = std::ranges::count_if(file, absl::ascii_isspace);
  const int64_t lines = std::ranges::count(file, '\n');
  return std::max(usual, file.size() + kParsedBytesPerWord * (words + lines));
}

// Reads a small file whole. Errors name it.
template <typename T>
absl::StatusOr<T> Load(const InputFiles& file, absl::StatusOr<T> (&parse)(std::string_view),
                       Runtime& runtime) {
  // The size of an object is a guess, and a compressed file grows, so this is only a first figure.
  RETURN_IF_ERROR(runtime.ReserveHostMemory(kParsedBytesPerByte * file.bytes()));
  ASSIGN_OR_RETURN(const std::string bytes,
                   ReadDecompressed(file, MemoryShare(runtime, MemoryUse::kModelFile)));
  RETURN_IF_ERROR(ReserveMemory(runtime, BytesToParse(bytes), absl::StrCat("loading ", file.name()),
                                "use a smaller model"));
  absl::StatusOr<T> parsed = parse(bytes);
  RETURN_IF_ERROR(io::Within(file.name(), parsed.status()));
  return parsed;
}

class TrainTask final : public TableTask {
 public:
  TrainTask(v1::JobSpec spec, JobFiles files, model::TrainOptions options)
      : TableTask(std::move(spec), std::move(files)), options_(std::move(options)) {}

 private:
  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const model::TrainResult trained, model::Train(*source, options_, runtime));
    const auto write = [&](const model::FileSink& sink) {
      return model::Export(trained.model, {.format = options_.format}, runtime, sink);
    };
    ASSIGN_OR_RETURN(const auto file, files().Deliver(write, runtime));
    return TaskResult{.job_fields = SummaryToProto(trained, file->size()), .model = file};
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& /*runtime*/) override {
    RETURN_IF_ERROR(model::CheckColumns(source, options_.task, options_.columns));
    return v1::Job();
  }

  const model::TrainOptions options_;
};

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

  absl::Status Prepare(Runtime& runtime) final {
    ASSIGN_OR_RETURN(model_, Load(model_file_, model::ParseModel, runtime));
    files().Expect(std::make_shared<io::ExpectedTable>(ExpectedBy(model_)));
    return absl::OkStatus();
  }

  const InputFiles model_file_;
  model::Model model_;
};

class PredictTask final : public ScoringTask {
 public:
  using ScoringTask::ScoringTask;

 private:
  io::ExpectedTable ExpectedBy(const model::Model& model) const override {
    return model::ExpectedTableFor(model, FromWire(spec().predict()));
  }

  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    const model::Model model = TakeLoadedModel();
    ASSIGN_OR_RETURN(const model::PredictResult predicted,
                     model::Predict(model, *source, FromWire(spec().predict()), runtime));
    TaskResult result{.job_fields = SummaryToProto(predicted, model)};
    ASSIGN_OR_RETURN(result.rows,
                     files().Deliver(RowsOf(predicted.table, runtime.pool()), runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& /*runtime*/) override {
    const model::Model model = TakeLoadedModel();
    const model::PredictOptions options = FromWire(spec().predict());
    RETURN_IF_ERROR(model::CheckOptions(model, options));
    RETURN_IF_ERROR(model::CheckKeptColumns(model, source, options));
    return v1::Job();
  }
};

class EvaluateTask final : public ScoringTask {
 public:
  using ScoringTask::ScoringTask;

 private:
  model::EvaluateOptions options() const {
    return {.positive = spec().evaluate().positive(), .fields = FieldsOf(spec().evaluate())};
  }

  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    const model::Model model = TakeLoadedModel();
    ASSIGN_OR_RETURN(const model::Evaluation evaluation,
                     model::Evaluate(model, *source, options(), runtime));
    TaskResult result{.job_fields = SummaryToProto(evaluation, model)};
    if (spec().report()) {
      result.job_fields.set_report(report::OnEvaluation(InputTitle(), evaluation, model, runtime));
    }
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& /*source*/, Runtime& /*runtime*/) override {
    RETURN_IF_ERROR(model::StatedPositive(TakeLoadedModel(), options()).status());
    return v1::Job();
  }
};

class ScaleTask final : public TableTask {
 public:
  ScaleTask(v1::JobSpec spec, JobFiles files, model::ScaleOptions options,
            std::optional<InputFiles> ranges)
      : TableTask(std::move(spec), std::move(files)),
        options_(std::move(options)),
        ranges_(std::move(ranges)) {}

 private:
  bool RereadsInput() override { return !files().has_output(); }

  absl::StatusOr<TaskResult> Process(const SourcePtr& source, Runtime& runtime) override {
    if (ranges_ && RereadsInput()) {
      ASSIGN_OR_RETURN(ranges_, files().StoreCopy(*ranges_));
    }
    RETURN_IF_ERROR(LoadRanges(runtime));
    ASSIGN_OR_RETURN(model::ScaledRows scaled,
                     model::ScaledRows::Create(source, options_, runtime));
    const std::string ranges = model::SerializeRanges(scaled.ranges());
    TaskResult result{.job_fields = SummaryToProto(scaled)};
    ASSIGN_OR_RETURN(result.model, files().Keep(ranges));
    const auto write = [scaled = std::move(scaled)](
                           int64_t begin, int64_t end, const io::SinkOptions& file,
                           arrow::io::OutputStream& out, const Progress& progress) {
      return scaled.Write(begin, end, file, out, progress);
    };
    ASSIGN_OR_RETURN(result.rows,
                     files().Deliver({source->rows(), std::ssize(ranges), write}, runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& /*source*/, Runtime& runtime) override {
    RETURN_IF_ERROR(LoadRanges(runtime));
    return v1::Job();
  }

  absl::Status LoadRanges(Runtime& runtime) {
    if (!ranges_) return absl::OkStatus();
    ASSIGN_OR_RETURN(options_.ranges, Load(*ranges_, model::ParseRanges, runtime));
    return absl::OkStatus();
  }

  model::ScaleOptions options_;
  std::optional<InputFiles> ranges_;
};

// Its files' input is the model.
class ExportTask final : public Task {
 public:
  ExportTask(v1::JobSpec spec, JobFiles files, model::ExportOptions options)
      : spec_(std::move(spec)), files_(std::move(files)), options_(options) {}

  const v1::JobSpec& spec() const override { return spec_; }
  int64_t input_bytes() const override { return files_.input_bytes(); }

  absl::StatusOr<TaskResult> Run(Runtime& runtime) override {
    RETURN_IF_ERROR(files_.OpenOutput());
    TaskResult result;
    ASSIGN_OR_RETURN(const std::string file,
                     Convert(runtime, *result.job_fields.mutable_export_()));
    ASSIGN_OR_RETURN(result.model, files_.Deliver(file, runtime));
    return result;
  }

  absl::StatusOr<TaskResult> Validate(Runtime& runtime) override {
    v1::ExportSummary summary;
    RETURN_IF_ERROR(Convert(runtime, summary).status());
    return TaskResult();
  }

 private:
  absl::StatusOr<std::string> Convert(Runtime& runtime, v1::ExportSummary& summary) const {
    RETURN_IF_ERROR(runtime.BeginPhase(Phase::kRead).Report(0));
    ASSIGN_OR_RETURN(const model::Model model, Load(files_.input(), model::ParseModel, runtime));
    ASSIGN_OR_RETURN(std::string file, model::Export(model, options_, runtime));
    summary.set_support_vectors(model.support_vectors.rows());
    summary.set_model_bytes(file.size());
    return file;
  }

  const v1::JobSpec spec_;
  JobFiles files_;
  const model::ExportOptions options_;
};

// Inline data is moved out of `model`.
absl::StatusOr<InputFiles> TakeModel(v1::ModelSource& model, const TaskContext& storage) {
  switch (model.source_case()) {
    case v1::ModelSource::kJobId: {
      ASSIGN_OR_RETURN(const std::vector<NamedFile> file, storage.inputs.Model(model.job_id()));
      return InputFiles::Stored(file);
    }
    case v1::ModelSource::kDatasetId: {
      ASSIGN_OR_RETURN(const std::vector<NamedFile> parts,
                       storage.inputs.Dataset(model.dataset_id()));
      return InputFiles::Stored(parts);
    }
    case v1::ModelSource::kUri:
      if (const auto* copy = storage.inputs.CopyOf(model.uri())) return InputFiles::Stored(*copy);
      return InputFiles::AtUri(model.uri(), "", storage.allowed);
    case v1::ModelSource::kInlineData:
      return InputFiles::Inline(std::exchange(*model.mutable_inline_data(), {}),
                                "the inline model");
    case v1::ModelSource::SOURCE_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError(
      "the job has no model: set a job_id, a dataset_id, a uri or inline_data");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Task>> MakeTrainTask(v1::JobSpec spec, JobFiles files) {
  ASSIGN_OR_RETURN(model::TrainOptions options, Resolve(*spec.mutable_train()));
  return std::make_unique<TrainTask>(std::move(spec), std::move(files), std::move(options));
}

absl::StatusOr<std::unique_ptr<Task>> MakePredictTask(v1::JobSpec spec, JobFiles files,
                                                      const TaskContext& storage) {
  ASSIGN_OR_RETURN(InputFiles model, TakeModel(*spec.mutable_predict()->mutable_model(), storage));
  RETURN_IF_ERROR(model.CheckNotReplacedBy(files.output_path()));
  return std::make_unique<PredictTask>(std::move(spec), std::move(files), std::move(model));
}

absl::StatusOr<std::unique_ptr<Task>> MakeEvaluateTask(v1::JobSpec spec, JobFiles files,
                                                       const TaskContext& storage) {
  if (files.has_output()) return absl::InvalidArgumentError("an evaluation takes no output");
  ASSIGN_OR_RETURN(InputFiles model, TakeModel(*spec.mutable_evaluate()->mutable_model(), storage));
  return std::make_unique<EvaluateTask>(std::move(spec), std::move(files), std::move(model));
}

absl::StatusOr<std::unique_ptr<Task>> MakeScaleTask(v1::JobSpec spec, JobFiles files,
                                                    const TaskContext& storage) {
  ASSIGN_OR_RETURN(model::ScaleOptions options, Resolve(*spec.mutable_scale()));
  std::optional<InputFiles> ranges;
  if (spec.scale().has_ranges()) {
    ASSIGN_OR_RETURN(ranges, TakeModel(*spec.mutable_scale()->mutable_ranges(), storage));
    RETURN_IF_ERROR(ranges->CheckNotReplacedBy(files.output_path()));
  }
  return std::make_unique<ScaleTask>(std::move(spec), std::move(files), std::move(options),
                                     std::move(ranges));
}

absl::StatusOr<std::unique_ptr<Task>> MakeExportTask(v1::JobSpec spec, const TaskContext& storage) {
  if (spec.has_input()) return absl::InvalidArgumentError("an export takes a model, and no input");
  ASSIGN_OR_RETURN(const model::ExportOptions options, FromWire(spec.export_()));
  ASSIGN_OR_RETURN(InputFiles model, TakeModel(*spec.mutable_export_()->mutable_model(), storage));
  ASSIGN_OR_RETURN(JobFiles files, JobFiles::Create(spec, storage, std::move(model)));
  return std::make_unique<ExportTask>(std::move(spec), std::move(files), options);
}

}  // namespace ballast::server
