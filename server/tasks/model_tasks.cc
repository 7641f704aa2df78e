#include "server/tasks/model_tasks.h"

#include <optional>
#include <string>
#include <utility>

#include "base/status_macros.h"
#include "core/model/formats/ballast/model_file.h"
#include "core/model/formats/export.h"
#include "core/model/predict/predict.h"
#include "core/model/train/training_data.h"
#include "core/report/report.h"
#include "server/convert/model_options.h"
#include "server/convert/model_summary_to_proto.h"
#include "server/jobs/results/table_rows.h"
#include "server/tasks/model_input.h"
#include "server/tasks/table_task.h"

namespace ballast::server {
namespace {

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
