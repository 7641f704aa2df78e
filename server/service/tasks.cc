#include "server/service/tasks.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "arrow/util/byte_size.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/model/model_file.h"
#include "core/model/predict.h"
#include "core/model/train.h"
#include "core/oversample/plan.h"
#include "core/table/columns.h"
#include "server/jobs/table_rows.h"
#include "server/service/findings.h"
#include "server/service/options.h"

namespace ballast::server {
namespace {

using SourcePtr = std::shared_ptr<const io::Source>;

// Every description of a job repeats its spec, and must fit in a message.
constexpr int64_t kMaxSpecBytes = kMiB;

// What the kinds share: each reads one table, and may write one file.
class TableTask : public Task {
 public:
  TableTask(v1::JobSpec spec, JobFiles files) : spec_(std::move(spec)), files_(std::move(files)) {}

  const v1::JobSpec& spec() const final { return spec_; }
  int64_t input_bytes() const final { return files_.input_bytes(); }

  absl::StatusOr<Result> Run(Runtime& runtime) final {
    RETURN_IF_ERROR(files_.OpenOutput());
    ASSIGN_OR_RETURN(const SourcePtr source, files_.OpenInput(runtime, RereadsInput()));
    ASSIGN_OR_RETURN(Result result, Process(source, runtime));
    result.findings.mutable_spec()->mutable_input()->set_format(ToWire(source->format()));
    return result;
  }

  absl::StatusOr<Result> Validate(Runtime& runtime) final {
    ASSIGN_OR_RETURN(const SourcePtr source, files_.OpenInput(runtime));
    Result result;
    ASSIGN_OR_RETURN(result.findings, Check(*source, runtime));
    result.findings.mutable_spec()->mutable_input()->set_format(ToWire(source->format()));
    return result;
  }

 protected:
  JobFiles& files() { return files_; }

 private:
  // Whether the result will read the input after the job has finished.
  virtual bool RereadsInput() { return false; }
  virtual absl::StatusOr<Result> Process(const SourcePtr& source, Runtime& runtime) = 0;
  // Returns findings.
  virtual absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& runtime) = 0;

  const v1::JobSpec spec_;
  JobFiles files_;
};

class OversampleTask final : public TableTask {
 public:
  OversampleTask(v1::JobSpec spec, JobFiles files, oversample::Options options)
      : TableTask(std::move(spec), std::move(files)), options_(std::move(options)) {}

 private:
  bool RereadsInput() override { return !files().has_output(); }

  absl::StatusOr<Result> Process(const SourcePtr& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const std::shared_ptr<const oversample::Plan> plan,
                     oversample::MakePlan(source, options_, runtime));
    const auto write = [plan, &pool = runtime.pool()](
                           int64_t begin, int64_t end, io::SinkOptions file,
                           arrow::io::OutputStream& out, const Progress& progress) {
      return plan->Write(begin, end, std::move(file), out, pool, progress);
    };
    Result result{.findings = Findings(plan->summary())};
    ASSIGN_OR_RETURN(result.rows,
                     files().Deliver({plan->rows(), plan->memory_bytes(), write}, runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const oversample::Estimate estimate,
                     oversample::EstimatePlan(source, options_, runtime));
    v1::Job findings;
    findings.mutable_estimate()->set_host_bytes(estimate.host_memory_bytes);
    findings.mutable_estimate()->set_device_bytes(estimate.device.memory_bytes);
    return findings;
  }

  const oversample::Options options_;
};

class TrainTask final : public TableTask {
 public:
  TrainTask(v1::JobSpec spec, JobFiles files, model::TrainOptions options)
      : TableTask(std::move(spec), std::move(files)), options_(std::move(options)) {}

 private:
  absl::StatusOr<Result> Process(const SourcePtr& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const model::TrainResult trained, model::Train(*source, options_, runtime));
    ASSIGN_OR_RETURN(const std::string file, model::SerializeModel(trained.model));
    Result result{.findings = Findings(trained, file.size())};
    ASSIGN_OR_RETURN(result.model, files().Deliver(file, runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& source, Runtime& /*runtime*/) override {
    const arrow::Schema& schema = *source.schema();
    const table::RoleOptions roles{
        .carry = options_.carry, .categorical = options_.categorical, .weight = options_.weight};
    ASSIGN_OR_RETURN(const int label,
                     table::ChooseLabel(schema, options_.label, source.label_column()));
    RETURN_IF_ERROR(table::DeclaredRoles(schema, label, roles).status());
    return v1::Job();
  }

  const model::TrainOptions options_;
};

class PredictTask final : public TableTask {
 public:
  PredictTask(v1::JobSpec spec, JobFiles files, InputFiles model)
      : TableTask(std::move(spec), std::move(files)), model_(std::move(model)) {}

 private:
  absl::StatusOr<Result> Process(const SourcePtr& source, Runtime& runtime) override {
    ASSIGN_OR_RETURN(const model::Model model, LoadModel(runtime));
    const model::PredictOptions options{.decision_values = spec().predict().decision_values()};
    ASSIGN_OR_RETURN(const model::PredictResult predicted,
                     model::Predict(model, *source, options, runtime));
    Result result{.findings = Findings(predicted, model)};
    ASSIGN_OR_RETURN(result.rows,
                     files().Deliver(RowsOf(predicted.table, runtime.pool()), runtime));
    return result;
  }

  absl::StatusOr<v1::Job> Check(const io::Source& /*source*/, Runtime& runtime) override {
    RETURN_IF_ERROR(LoadModel(runtime).status());
    return v1::Job();
  }

  absl::StatusOr<model::Model> LoadModel(const Runtime& runtime) const {
    ASSIGN_OR_RETURN(const std::string file, model_.ReadAll(runtime.host_memory_limit()));
    absl::StatusOr<model::Model> model = model::ParseModel(file);
    RETURN_IF_ERROR(io::Within(model_.name(), model.status()));
    return model;
  }

  const InputFiles model_;
};

// Inline data is moved out of `model`.
absl::StatusOr<InputFiles> TakeModel(v1::ModelSource& model, const Storage& storage) {
  switch (model.source_case()) {
    case v1::ModelSource::kJobId: {
      ASSIGN_OR_RETURN(const std::vector<NamedFile> file, storage.sources.Model(model.job_id()));
      return InputFiles::Stored(file);
    }
    case v1::ModelSource::kDatasetId: {
      ASSIGN_OR_RETURN(const std::vector<NamedFile> parts,
                       storage.sources.Dataset(model.dataset_id()));
      return InputFiles::Stored(parts);
    }
    case v1::ModelSource::kUri:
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

absl::StatusOr<std::unique_ptr<Task>> TaskOfKind(v1::JobSpec spec, const Storage& storage) {
  ASSIGN_OR_RETURN(JobFiles files, JobFiles::Create(spec, storage));
  switch (spec.kind_case()) {
    case v1::JobSpec::kOversample: {
      ASSIGN_OR_RETURN(oversample::Options options, Settle(*spec.mutable_oversample()));
      return std::make_unique<OversampleTask>(std::move(spec), std::move(files),
                                              std::move(options));
    }
    case v1::JobSpec::kTrain: {
      ASSIGN_OR_RETURN(model::TrainOptions options, Settle(*spec.mutable_train()));
      return std::make_unique<TrainTask>(std::move(spec), std::move(files), std::move(options));
    }
    case v1::JobSpec::kPredict: {
      ASSIGN_OR_RETURN(InputFiles model,
                       TakeModel(*spec.mutable_predict()->mutable_model(), storage));
      RETURN_IF_ERROR(model.CheckSpared(files.output_path()));
      return std::make_unique<PredictTask>(std::move(spec), std::move(files), std::move(model));
    }
    case v1::JobSpec::kInspect:
    case v1::JobSpec::kExport:
    case v1::JobSpec::kScale:
    case v1::JobSpec::KIND_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError(
      "the job is of no kind that this daemon knows: set oversample, train or predict");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Task>> MakeTask(v1::JobSpec spec, const Storage& storage) {
  if (spec.device().empty()) spec.set_device("auto");
  ASSIGN_OR_RETURN(std::unique_ptr<Task> task, TaskOfKind(std::move(spec), storage));
  if (task->spec().ByteSizeLong() > kMaxSpecBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a job's options may take at most ", kMaxSpecBytes, " bytes"));
  }
  return task;
}

}  // namespace ballast::server
