#include "core/model/predict.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/buffer.h"
#include "arrow/compute/api_vector.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/source.h"
#include "core/model/binding.h"
#include "core/model/label_type.h"
#include "core/model/notes.h"
#include "core/model/one_hot.h"
#include "core/svm/predict.h"
#include "core/table/classes.h"
#include "core/table/extract.h"
#include "core/table/messages.h"

namespace ballast::model {
namespace {

// Rows are gathered until they and their features take this much, to spread the cost of sending the
// model to the device.
constexpr int64_t kLargestBlock = 256 * kMiB;
// A block may take this fraction of the job's memory. Encoding it needs as much again.
constexpr int64_t kBlockShareDivisor = 8;

std::shared_ptr<arrow::Schema> OutputSchema(const Model& model, const PredictOptions& options) {
  arrow::FieldVector fields = {arrow::field("prediction", model.label_type)};
  const table::Vocabulary& classes = model.classes;
  for (int a = 0; options.decision_values && a < classes.size(); ++a) {
    for (int b = a + 1; b < classes.size(); ++b) {
      fields.push_back(arrow::field(
          classes.size() == 2 ? "decision"
                              : ToUtf8(absl::StrCat("decision_", classes[a], "_vs_", classes[b])),
          arrow::float64()));
    }
  }
  return arrow::schema(std::move(fields));
}

absl::Status CheckOutputFits(const Model& model, const PredictOptions& options, int64_t rows,
                             int64_t memory_limit) {
  const int64_t columns = 1 + (options.decision_values ? svm::PairCount(model.classes.size()) : 0);
  const double bytes = static_cast<double>(rows) * columns * sizeof(double);
  if (2 * bytes <= memory_limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the output of ", rows, " rows by ", columns, " columns does not fit in half of the job's ",
      CeilDiv(memory_limit, kMiB), " MiB of memory; predict fewer rows at a time"));
}

// What the device says of one block.
struct Verdicts {
  std::vector<int32_t> classes;
  std::vector<double> decisions;  // Row-major. Empty unless asked for.
};

// Predicts one source, block after block.
class Predictor {
 public:
  Predictor(const Model& model, const io::Source& source, const PredictOptions& options,
            Binding binding, std::shared_ptr<arrow::Array> labels, Runtime& runtime)
      : model_(model),
        source_(source),
        options_(options),
        binding_(std::move(binding)),
        labels_(std::move(labels)),
        schema_(OutputSchema(model, options)),
        runtime_(runtime),
        predicted_(model.classes.size()),
        confusion_{.counts = std::vector(model.classes.size(), predicted_)} {}

  absl::StatusOr<PredictResult> Run() {
    const int64_t block_bytes =
        std::min(kLargestBlock, runtime_.host_memory_limit() / kBlockShareDivisor);
    const int64_t feature_bytes = FeatureBytesPerRow(model_.encoding);
    table::Rows rows(binding_.schema);
    Progress reading = runtime_.BeginPhase(Phase::kRead);
    const auto gather = [&](const io::Batch& batch) -> absl::Status {
      rows.Append({.batch = batch.data, .first_row = batch.first_row});
      const int64_t end = done_ + rows.size();
      RETURN_IF_ERROR(reading.Report(Fraction(end)));
      const int64_t bytes = rows.bytes() + rows.size() * feature_bytes;
      if (bytes < block_bytes || end == source_.rows()) return absl::OkStatus();
      RETURN_IF_ERROR(PredictBlock(std::exchange(rows, table::Rows(binding_.schema))));
      reading = runtime_.BeginPhase(Phase::kRead);
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(source_.Scan({.columns = binding_.columns}, gather));
    if (rows.size() > 0) RETURN_IF_ERROR(PredictBlock(rows));
    return Finish();
  }

 private:
  double Fraction(int64_t rows) const { return static_cast<double>(rows) / source_.rows(); }

  absl::Status PredictBlock(const table::Rows& rows) {
    ASSIGN_OR_RETURN(const table::Matrix features, Encode(rows));
    ASSIGN_OR_RETURN(const Verdicts verdicts, Judge(features.view()));
    RETURN_IF_ERROR(Count(rows, verdicts.classes));
    done_ += rows.size();
    return AppendOutput(verdicts);
  }

  absl::StatusOr<table::Matrix> Encode(const table::Rows& rows) {
    table::Encoding& encoding = binding_.encoding;
    if (source_.format() == io::Format::kLibsvm && encoding.sparse && !encoding.numeric.empty() &&
        encoding.numeric.back().is_vector) {
      // LIBSVM text states no width: each file is as wide as its own largest index.
      table::NumericColumn& vectors = encoding.numeric.back();
      ASSIGN_OR_RETURN(vectors.width, table::VectorSize(rows, vectors.column));
      if (FeatureCount(encoding) > table::kMaxFeatures) {
        return table::TooManyFeatures(FeatureCount(encoding));
      }
    }
    ASSIGN_OR_RETURN(table::Features features, table::Encode(encoding, rows, runtime_.pool()));
    notes_.Add(encoding, features);
    return OneHot(encoding, std::move(features), runtime_.pool());
  }

  absl::StatusOr<Verdicts> Judge(const kernels::MatrixView& rows) {
    const kernels::MatrixView vectors = model_.support_vectors.view();
    const int classes = model_.classes.size();
    DeviceDemand demand = svm::PredictionDemand(vectors, rows, classes);
    // The first lease settles the device for the whole source.
    demand.operations *= static_cast<double>(source_.rows() - done_) / rows.rows;
    ASSIGN_OR_RETURN(const auto context, runtime_.LeaseDevice(demand));
    const Progress progress =
        runtime_.BeginPhase(Phase::kPredict).Part(Fraction(done_), Fraction(done_ + rows.rows));
    Verdicts verdicts;
    if (!options_.decision_values) {
      ASSIGN_OR_RETURN(verdicts.classes,
                       svm::Classify(*context, model_.machine, vectors, rows, progress));
      return verdicts;
    }
    ASSIGN_OR_RETURN(verdicts.decisions,
                     svm::Decide(*context, model_.machine, vectors, rows, progress));
    const int64_t pairs = svm::PairCount(classes);
    for (int64_t row = 0; row < rows.rows; ++row) {
      verdicts.classes.push_back(
          svm::Vote(std::span(verdicts.decisions).subspan(row * pairs, pairs), classes));
    }
    return verdicts;
  }

  absl::Status Count(const table::Rows& rows, std::span<const int32_t> predictions) {
    for (const int32_t predicted : predictions) ++predicted_[predicted];
    if (!binding_.label) return absl::OkStatus();
    const table::Classes classes = {.column = *binding_.label, .names = model_.classes};
    ASSIGN_OR_RETURN(const Buffer<int32_t> actual, classes.Of(rows, runtime_.pool()));
    for (size_t i = 0; i < actual.size(); ++i) {
      if (actual[i] >= 0) ++confusion_.counts[actual[i]][predictions[i]];
      if (actual[i] == table::kUnseen) ++confusion_.unknown;
    }
    return absl::OkStatus();
  }

  absl::Status AppendOutput(const Verdicts& verdicts) {
    const int64_t rows = verdicts.classes.size();
    const arrow::Int32Array indices(rows, arrow::Buffer::Wrap(verdicts.classes));
    ASSIGN_OR_RETURN(auto predictions, io::FromArrow(arrow::compute::Take(*labels_, indices)));
    arrow::ArrayVector columns = {std::move(predictions)};
    const int64_t pairs = verdicts.decisions.size() / rows;
    columns.resize(1 + pairs);
    runtime_.pool().ForRanges(pairs, table::RowsPerTask(rows), [&](int64_t begin, int64_t end) {
      for (int64_t pair = begin; pair < end; ++pair) {
        std::vector<double> values(rows);
        for (int64_t row = 0; row < rows; ++row)
          values[row] = verdicts.decisions[row * pairs + pair];
        columns[1 + pair] = std::make_shared<arrow::DoubleArray>(
            rows, arrow::Buffer::FromVector(std::move(values)));
      }
    });
    batches_.push_back(arrow::RecordBatch::Make(schema_, rows, std::move(columns)));
    return absl::OkStatus();
  }

  absl::StatusOr<PredictResult> Finish() {
    notes_.Warn(*binding_.schema, runtime_);
    if (confusion_.unknown > 0) {
      runtime_.Warn(absl::StrCat("counted as wrong ", table::Count(confusion_.unknown, "row"),
                                 " whose label is none of the model's classes, ",
                                 table::ListOf(model_.classes.values())));
    }
    PredictResult result = {.predicted = std::move(predicted_)};
    if (confusion_.rows() > 0) result.confusion = std::move(confusion_);
    ASSIGN_OR_RETURN(result.table,
                     io::FromArrow(arrow::Table::FromRecordBatches(schema_, batches_)));
    return result;
  }

  const Model& model_;
  const io::Source& source_;
  const PredictOptions options_;
  Binding binding_;
  const std::shared_ptr<arrow::Array> labels_;  // The classes, typed.
  const std::shared_ptr<arrow::Schema> schema_;
  Runtime& runtime_;

  int64_t done_ = 0;  // Rows predicted.
  arrow::RecordBatchVector batches_;
  std::vector<int64_t> predicted_;
  Confusion confusion_;
  EncodingNotes notes_;
};

}  // namespace

int64_t Confusion::RowsOf(int actual) const {
  return std::reduce(counts[actual].begin(), counts[actual].end());
}

int64_t Confusion::rows() const {
  int64_t rows = unknown;
  for (size_t c = 0; c < counts.size(); ++c) rows += RowsOf(c);
  return rows;
}

int64_t Confusion::correct() const {
  int64_t correct = 0;
  for (size_t c = 0; c < counts.size(); ++c) correct += counts[c][c];
  return correct;
}

absl::StatusOr<PredictResult> Predict(const Model& model, const io::Source& source,
                                      const PredictOptions& options, Runtime& runtime) {
  RETURN_IF_ERROR(CheckOutputFits(model, options, source.rows(), runtime.host_memory_limit()));
  ASSIGN_OR_RETURN(Binding binding, Bind(model, *source.schema()));
  ASSIGN_OR_RETURN(auto labels, TypedLabels(model.classes.values(), model.label_type));
  return Predictor(model, source, options, std::move(binding), std::move(labels), runtime).Run();
}

}  // namespace ballast::model
