#include "core/model/predict/predict.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/buffer.h"
#include "arrow/compute/api_vector.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "arrow/type_traits.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/long_rows.h"
#include "core/io/source.h"
#include "core/model/label_type.h"
#include "core/model/one_hot.h"
#include "core/model/precomputed.h"
#include "core/model/predict/column_mapping.h"
#include "core/model/predict/prediction_file.h"
#include "core/model/predict/trained_reading.h"
#include "core/model/predict/unknown_values.h"
#include "core/runtime/memory.h"
#include "core/svm/predict.h"
#include "core/table/features/extract.h"
#include "core/table/messages.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

constexpr Field<bool> kIgnoreLabel = {"ignore_label"};
constexpr Field<bool> kAllowNewCategories = {"allow_new_categories"};

int64_t ProbabilityColumns(const Model& model, const PredictOptions& options) {
  return options.probability ? model.classes.size() : 0;
}

std::shared_ptr<arrow::Schema> OutputSchema(const Model& model, const PredictOptions& options) {
  arrow::FieldVector fields = {
      arrow::field("prediction", options.class_scores ? arrow::int32() : model.label_type)};
  const auto add = [&](const auto&... name) {
    fields.push_back(arrow::field(ToUtf8(absl::StrCat(name...)), arrow::float64()));
  };
  const table::Vocabulary& classes = model.classes;
  for (int c = 0; c < ProbabilityColumns(model, options); ++c) add("probability_", classes[c]);
  if (options.class_scores) {
    for (int c = 0; c < DecisionColumns(model, options); ++c) add("score_", c);
  } else if (options.decision_values && model.machine.decision_count() == 1) {
    add("decision");
  } else if (options.decision_values) {
    for (int a = 0; a < classes.size(); ++a) {
      for (int b = a + 1; b < classes.size(); ++b) add("decision_", classes[a], "_vs_", classes[b]);
    }
  }
  return arrow::schema(std::move(fields), OutputMetadata(model, options));
}

// Reserves all that a prediction holds, or refuses it. `label_bytes` is the text of the predicted
// labels, as far as it is known.
absl::Status ReservePrediction(const Model& model, const PredictOptions& options, int64_t rows,
                               double label_bytes, Runtime& runtime) {
  const int64_t added = ProbabilityColumns(model, options) + DecisionColumns(model, options);
  const double numbers = 1.0 * rows * (1 + options.keep_labels + added) * sizeof(double);
  const double writer = options.class_scores ? 0 : added * io::kWriterBytesPerColumn;
  const double model_bytes = MatrixBytes(model.support_vectors.view()) +
                             model.machine.coefficients.size() * sizeof(double);
  // Prediction works on a copy of the model, and the output is copied as it is put together.
  const double bytes = 2 * (model_bytes + numbers + label_bytes) + writer;
  RETURN_IF_ERROR(
      ReserveMemory(runtime, bytes,
                    absl::StrCat("the model and an output of ", table::Count(rows, "row"), " by ",
                                 table::Count(1 + added, "column")),
                    writer > 0 ? "ask for fewer columns, predict fewer rows at a time"
                               : "predict fewer rows at a time"));
  const double block = std::min<double>(1.0 * rows * FeatureBytesPerRow(model.encoding),
                                        MemoryShare(runtime, MemoryUse::kPredictionBlock));
  return runtime.ReserveHostMemory(bytes + 2 * block + PredictionBytes(model, rows));
}

// Appends a column for each of those of a row-major matrix.
void AppendColumns(std::span<const double> matrix, int64_t rows, ThreadPool& pool,
                   arrow::ArrayVector& columns) {
  const int64_t first = columns.size();
  const int64_t width = matrix.size() / rows;
  columns.resize(first + width);
  pool.ForRanges(width, table::RowsPerTask(rows), [&](int64_t begin, int64_t end) {
    for (int64_t column = begin; column < end; ++column) {
      std::vector<double> values(rows);
      for (int64_t row = 0; row < rows; ++row) values[row] = matrix[row * width + column];
      columns[first + column] =
          std::make_shared<arrow::DoubleArray>(rows, arrow::Buffer::FromVector(std::move(values)));
    }
  });
}

absl::Status MissingWithoutMedian(const table::MissingCells& cells, const arrow::Schema& schema) {
  return absl::InvalidArgumentError(absl::StrCat(
      "row ", cells.first_row + 1, ", column ", Quoted(schema.field(cells.column)->name()),
      " is missing, and a model in LIBSVM's format does not say how to fill it; fill in the "
      "cell, or use the model in Ballast's format"));
}

// Predicts one source, block after block.
class TablePrediction {
 public:
  TablePrediction(const Model& model, const PredictOptions& options, ColumnMapping mapping,
                  std::shared_ptr<arrow::Array> labels, Runtime& runtime)
      : model_(model),
        source_(*mapping.source),
        options_(options),
        mapping_(std::move(mapping)),
        labels_(std::move(labels)),
        schema_(OutputSchema(model, options)),
        runtime_(runtime),
        exact_text_(model.exact_text || source_.exact_text()),
        class_matcher_(model.classes,
                       {.exact_text = exact_text_, .decimal = DecimalOf(model.label)}),
        result_{.scores = Scores(model.classes.size())} {
    for (const table::CategoricalColumn& column : model.encoding.categorical) {
      category_matchers_.push_back(CategoryMatcher(column, exact_text_, DecimalOf(column.column)));
    }
  }

  absl::StatusOr<PredictResult> Run() {
    const int64_t block_bytes = MemoryShare(runtime_, MemoryUse::kPredictionBlock);
    const int64_t feature_bytes = FeatureBytesPerRow(mapping_.encoding);
    table::Rows rows(mapping_.schema);
    Progress reading = runtime_.BeginPhase(Phase::kRead);
    const auto gather = [&](const io::Batch& batch) -> absl::Status {
      rows.Append({.batch = batch.data, .first_row = batch.first_row});
      const int64_t end = done_ + rows.size();
      RETURN_IF_ERROR(reading.Report(Fraction(end)));
      const int64_t bytes = rows.bytes() + rows.size() * feature_bytes;
      if (bytes < block_bytes || end == source_.rows()) return absl::OkStatus();
      RETURN_IF_ERROR(PredictBlock(std::exchange(rows, table::Rows(mapping_.schema))));
      reading = runtime_.BeginPhase(Phase::kRead);
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(source_.Scan({.columns = mapping_.columns}, gather));
    if (rows.size() > 0) RETURN_IF_ERROR(PredictBlock(rows));
    return Finish();
  }

 private:
  // The rows' own labels. One of the two is empty.
  struct Labels {
    Buffer<double> numbers;
    Buffer<int32_t> classes;
  };

  // The decimal mark that is tried first for the values of one of the model's columns.
  char DecimalOf(std::optional<int> column) const {
    return source_.options().decimal.value_or(
        model_.record.NotationOf(column.value_or(-1)).decimal);
  }

  double Fraction(int64_t rows) const { return static_cast<double>(rows) / source_.rows(); }

  absl::Status PredictBlock(const table::Rows& rows) {
    ASSIGN_OR_RETURN(const table::Matrix features, Encode(rows));
    ASSIGN_OR_RETURN(const Labels actual, ReadLabels(rows));
    ASSIGN_OR_RETURN(const Predictions predictions, PredictOnDevice(features.view()));
    Score(actual, predictions);
    done_ += rows.size();
    return AppendOutput(predictions, rows.size());
  }

  absl::StatusOr<table::Matrix> Encode(const table::Rows& rows) {
    table::FeatureEncoding& encoding = mapping_.encoding;
    if (mapping_.any_width) {
      table::NumericColumn& vectors = encoding.numeric.back();
      ASSIGN_OR_RETURN(vectors.width, table::VectorSize(rows, vectors.column));
      if (model_.precomputed() && source_.format() == io::Format::kLibsvm) {
        RETURN_IF_ERROR(
            CheckKernelRows(rows, vectors.column, FirstColumn(model_.support_vectors.view())));
      }
    }
    if (FeatureCount(encoding) + mapping_.shifted > table::kMaxFeatures) {
      return table::TooManyFeatures(FeatureCount(encoding) + mapping_.shifted);
    }
    ASSIGN_OR_RETURN(table::Features features,
                     table::Encode(encoding, rows, runtime_.pool(), category_matchers_));
    if (model_.imported && !features.missing.empty()) {
      return MissingWithoutMedian(features.missing.front(), *mapping_.schema);
    }
    CountCells(*mapping_.schema, encoding, features, result_.cells);
    table::Matrix matrix = OneHot(encoding, std::move(features), runtime_.pool());
    if (mapping_.shifted) return WithFirstColumn(matrix.view(), {});
    return matrix;
  }

  absl::StatusOr<Predictions> PredictOnDevice(const kernels::MatrixView& rows) {
    if (model_.constant()) return ConstantPredictions(rows.rows, options_);
    if (!predictor_) {
      ASSIGN_OR_RETURN(predictor_, svm::MakePredictor(model_.machine, model_.support_vectors.view(),
                                                      runtime_.pool()));
    }
    DeviceDemand demand = predictor_->Demand(rows);
    // The first lease settles the device for the whole source.
    demand.operations *= static_cast<double>(source_.rows() - done_) / rows.rows;
    ASSIGN_OR_RETURN(const auto context, runtime_.LeaseDevice(demand));
    const Progress progress =
        runtime_.BeginPhase(Phase::kPredict).Part(Fraction(done_), Fraction(done_ + rows.rows));
    return PredictMatrix(*context, model_, *predictor_, rows, options_, progress);
  }

  absl::StatusOr<Labels> ReadLabels(const table::Rows& rows) const {
    Labels labels;
    if (svm::IsRegressor(model_.machine.type)) {
      labels.numbers.assign(rows.size(), std::numeric_limits<double>::quiet_NaN());
      if (mapping_.label) {
        ASSIGN_OR_RETURN(labels.numbers, table::ReadNumbers(rows, *mapping_.label));
      }
      return labels;
    }
    labels.classes.assign(rows.size(), table::kMissing);
    if (!mapping_.label) return labels;
    RETURN_IF_ERROR(runtime_.pool().ForEach(rows.blocks().size(), [&](int64_t b) -> absl::Status {
      ASSIGN_OR_RETURN(const table::Cells cells,
                       table::Cells::Of(rows.blocks()[b].batch->column(*mapping_.label)));
      class_matcher_.Encode(cells, labels.classes.data() + rows.start(b));
      return absl::OkStatus();
    }));
    return labels;
  }

  void Score(const Labels& actual, const Predictions& predictions) {
    for (size_t i = 0; i < actual.numbers.size(); ++i) {
      result_.scores.AddEstimate(predictions.estimates[i], actual.numbers[i]);
      if (options_.keep_labels) result_.actual_numbers.push_back(actual.numbers[i]);
    }
    for (size_t i = 0; i < actual.classes.size(); ++i) {
      result_.scores.AddClass(predictions.classes[i], actual.classes[i]);
      if (!options_.keep_labels) continue;
      result_.row_classes.push_back(predictions.classes[i]);
      result_.actual_classes.push_back(actual.classes[i]);
    }
  }

  // Labels of text take what their classes' names do, which is known only once they are predicted.
  absl::Status ReserveLabels(std::span<const int32_t> classes) {
    if (!arrow::is_binary_like(model_.label_type->id())) return absl::OkStatus();
    for (const int32_t c : classes) label_bytes_ += model_.classes[c].size();
    return ReservePrediction(model_, options_, source_.rows(), label_bytes_, runtime_);
  }

  absl::Status AppendOutput(const Predictions& predictions, int64_t rows) {
    arrow::ArrayVector columns;
    if (options_.class_scores) {
      columns.push_back(std::make_shared<arrow::Int32Array>(
          rows, arrow::Buffer::FromVector(predictions.classes)));
    } else if (!predictions.classes.empty()) {
      RETURN_IF_ERROR(ReserveLabels(predictions.classes));
      const arrow::Int32Array indices(rows, arrow::Buffer::Wrap(predictions.classes));
      ASSIGN_OR_RETURN(columns.emplace_back(),
                       io::FromArrow(arrow::compute::Take(*labels_, indices)));
    }
    for (const auto* matrix :
         {&predictions.estimates, &predictions.probabilities, &predictions.decisions}) {
      AppendColumns(*matrix, rows, runtime_.pool(), columns);
    }
    batches_.push_back(arrow::RecordBatch::Make(schema_, rows, std::move(columns)));
    return absl::OkStatus();
  }

  // LIBSVM's users fill in any label for rows whose class they do not know, and one class is often
  // trained beside labels of its table's own.
  bool AllowsUnknownLabels() const {
    const bool is_usual =
        source_.format() == io::Format::kLibsvm || model_.machine.type == svm::Type::kOneClass;
    return is_usual && !options_.keep_labels && !mapping_.label_is_guessed;
  }

  absl::StatusOr<PredictResult> Finish() {
    RETURN_IF_ERROR(CheckCategories(mapping_, result_.cells,
                                    kAllowNewCategories.In(options_.fields), runtime_));
    RETURN_IF_ERROR(CheckLabels(model_, mapping_, result_.scores, AllowsUnknownLabels(), runtime_));
    ASSIGN_OR_RETURN(result_.table,
                     io::FromArrow(arrow::Table::FromRecordBatches(schema_, batches_)));
    return std::move(result_);
  }

  const Model& model_;
  const io::Source& source_;
  const PredictOptions options_;
  ColumnMapping mapping_;
  const std::shared_ptr<arrow::Array> labels_;  // The classes, typed.
  const std::shared_ptr<arrow::Schema> schema_;
  Runtime& runtime_;
  const bool exact_text_;
  const table::ValueMatcher class_matcher_;
  std::vector<table::ValueMatcher> category_matchers_;
  std::unique_ptr<svm::Predictor> predictor_;  // It is made for the first block.

  int64_t done_ = 0;  // Rows predicted.
  int64_t label_bytes_ = 0;
  arrow::RecordBatchVector batches_;
  PredictResult result_;
};

}  // namespace

absl::Status CheckOptions(const Model& model, const PredictOptions& options) {
  if (!options.probability || model.machine.has_probabilities() || model.constant()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "the model has no probabilities; train it with `probability`, or with -b 1 in svm-train");
}

absl::StatusOr<PredictResult> Predict(const Model& model, const io::Source& source,
                                      const PredictOptions& options, Runtime& runtime) {
  RETURN_IF_ERROR(CheckOptions(model, options));
  RETURN_IF_ERROR(ReservePrediction(model, options, source.rows(), /*label_bytes=*/0, runtime));
  ASSIGN_OR_RETURN(ColumnMapping mapping, MapColumns(model, source, runtime));
  ASSIGN_OR_RETURN(auto labels, TypedLabels(model.classes.values(), model.label_type));
  if (kIgnoreLabel.In(options.fields)) mapping.label.reset();
  return TablePrediction(model, options, std::move(mapping), std::move(labels), runtime).Run();
}

}  // namespace ballast::model
