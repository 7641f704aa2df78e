#include "core/model/predict/predict.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/builder_binary.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/array/util.h"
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
#include "core/model/predict/bad_rows.h"
#include "core/model/predict/column_mapping.h"
#include "core/model/predict/kept_columns.h"
#include "core/model/predict/prediction_file.h"
#include "core/model/predict/row_encoder.h"
#include "core/model/predict/trained_reading.h"
#include "core/model/predict/unknown_values.h"
#include "core/model/row_labels.h"
#include "core/runtime/memory.h"
#include "core/svm/predict.h"
#include "core/table/messages.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

constexpr Field<bool> kIgnoreLabel = {"ignore_label"};
constexpr Field<bool> kAllowNewCategories = {"allow_new_categories"};

int64_t ProbabilityColumns(const Model& model, const PredictOptions& options) {
  return options.probability ? model.classes.size() : 0;
}

int64_t PredictionColumns(const Model& model) {
  return model.multi_label() ? model.classes.size() : 1;
}

// Returns the columns that the prediction itself makes.
std::shared_ptr<arrow::Schema> OutputSchema(const Model& model, const PredictOptions& options) {
  arrow::FieldVector fields;
  const auto add = [&](const std::shared_ptr<arrow::DataType>& type, const auto&... name) {
    fields.push_back(arrow::field(ToUtf8(absl::StrCat(name...)), type));
  };
  const std::shared_ptr<arrow::DataType>& number = arrow::float64();
  const table::Vocabulary& classes = model.classes;
  if (model.multi_label()) {
    for (const std::string& label : classes.values()) add(model.label_type, "prediction_", label);
  } else {
    add(options.class_scores ? arrow::int32() : model.label_type, "prediction");
  }
  for (int c = 0; c < ProbabilityColumns(model, options); ++c)
    add(number, "probability_", classes[c]);
  if (options.class_scores) {
    for (int c = 0; c < DecisionColumns(model, options); ++c) add(number, "score_", c);
  } else if (options.decision_values && model.multi_label()) {
    for (const std::string& label : classes.values()) add(number, "decision_", label);
  } else if (options.decision_values && model.machine.decision_count() == 1) {
    add(number, "decision");
  } else if (options.decision_values) {
    for (int a = 0; a < classes.size(); ++a) {
      for (int b = a + 1; b < classes.size(); ++b)
        add(number, "decision_", classes[a], "_vs_", classes[b]);
    }
  }
  if (options.null_for_bad_rows) add(arrow::utf8(), "reason");
  return arrow::schema(std::move(fields), OutputMetadata(model, options));
}

// Reserves all that a prediction holds, or refuses it. `label_bytes` is the text of the predicted
// labels, as far as it is known.
absl::Status ReservePrediction(const Model& model, const PredictOptions& options, int64_t rows,
                               double label_bytes, Runtime& runtime) {
  const int64_t added = PredictionColumns(model) - 1 + ProbabilityColumns(model, options) +
                        DecisionColumns(model, options);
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

// Reads a column of numbers. A bad cell counts as a missing one.
void ReadUsableNumbers(const table::Rows& rows, int column, std::span<double> numbers) {
  for (const table::Block& block : rows.blocks()) {
    for (int64_t i = 0; i < block.size(); ++i) {
      if (!table::ReadFiniteNumbers(block, column, i, numbers.first(1)).ok()) numbers[0] = NAN;
      numbers = numbers.subspan(1);
    }
  }
}

// Takes the columns of a block's good rows, and puts in a null for each bad row. Then it appends
// the column of reasons.
absl::Status InsertBadRows(const BadRows& bad, int64_t rows, arrow::ArrayVector& columns) {
  arrow::Int64Builder sources;
  arrow::StringBuilder reasons;
  auto next = bad.begin();
  for (int64_t row = 0, good = 0; row < rows; ++row) {
    const bool is_bad = next != bad.end() && next->first == row;
    RETURN_IF_ERROR(io::FromArrow(is_bad ? sources.AppendNull() : sources.Append(good++)));
    RETURN_IF_ERROR(
        io::FromArrow(is_bad ? reasons.Append((next++)->second) : reasons.AppendNull()));
  }
  ASSIGN_OR_RETURN(const auto indices, io::FromArrow(sources.Finish()));
  for (size_t i = 0; !bad.empty() && i < columns.size(); ++i) {
    ASSIGN_OR_RETURN(columns[i], io::FromArrow(arrow::compute::Take(*columns[i], *indices)));
  }
  ASSIGN_OR_RETURN(columns.emplace_back(), io::FromArrow(reasons.Finish()));
  return absl::OkStatus();
}

// Returns the values that a prediction can have. A label's are those for "no" and for "yes".
absl::StatusOr<std::shared_ptr<arrow::Array>> PredictedValues(const Model& model) {
  if (!model.multi_label()) return TypedLabels(model.classes.values(), model.label_type);
  return TypedLabels(std::vector<std::string>{"0", "1"}, model.label_type);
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
        encoder_(model, mapping_),
        class_matcher_(model.classes, {.exact_text = encoder_.exact_text(),
                                       .decimal = encoder_.DecimalOf(model.label)}),
        result_{.scores = Scores(model.classes.size())} {}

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
  // The rows' own labels. One of the first two is empty.
  struct Labels {
    Buffer<double> numbers;
    Buffer<int32_t> classes;  // With several labels, this only tells which rows lack them.
    Buffer<uint8_t> sets;     // This is as in Examples::row_labels.
  };

  double Fraction(int64_t rows) const { return static_cast<double>(rows) / source_.rows(); }

  absl::Status PredictBlock(const table::Rows& rows) {
    arrow::ArrayVector columns;
    if (options_.null_for_bad_rows) {
      ASSIGN_OR_RETURN(columns, PredictGoodRows(rows));
    } else {
      ASSIGN_OR_RETURN(columns, PredictRows(rows));
    }
    done_ += rows.size();
    batches_.push_back(arrow::RecordBatch::Make(schema_, rows.size(), std::move(columns)));
    return absl::OkStatus();
  }

  absl::StatusOr<arrow::ArrayVector> PredictGoodRows(const table::Rows& rows) {
    ASSIGN_OR_RETURN(const BadRows bad, FindBadRows(model_, mapping_, rows, runtime_.pool()));
    if (!bad.empty() && result_.bad_rows == 0) {
      first_reason_ =
          absl::StrCat("row ", done_ + bad.begin()->first + 1, ", ", bad.begin()->second);
    }
    result_.bad_rows += std::ssize(bad);
    for (const auto& [row, reason] : bad) label_bytes_ += std::ssize(reason);
    RETURN_IF_ERROR(ReservePrediction(model_, options_, source_.rows(), label_bytes_, runtime_));
    arrow::ArrayVector columns;
    if (bad.empty()) {
      ASSIGN_OR_RETURN(columns, PredictRows(rows));
    } else if (std::ssize(bad) < rows.size()) {
      const auto is_good = [&](int64_t row) { return !bad.contains(row); };
      ASSIGN_OR_RETURN(const table::Rows good, rows.Filter(is_good, runtime_.pool()));
      ASSIGN_OR_RETURN(columns, PredictRows(good));
    }
    for (int i = columns.size(); i + 1 < schema_->num_fields(); ++i) {
      ASSIGN_OR_RETURN(columns.emplace_back(),
                       io::FromArrow(arrow::MakeEmptyArray(schema_->field(i)->type())));
    }
    RETURN_IF_ERROR(InsertBadRows(bad, rows.size(), columns));
    return columns;
  }

  absl::StatusOr<arrow::ArrayVector> PredictRows(const table::Rows& rows) {
    const absl::StatusOr<table::Matrix> features =
        encoder_.Encode(rows, runtime_.pool(), result_.cells);
    if (!features.ok()) return WithAdvice(features.status(), rows);
    ASSIGN_OR_RETURN(const Labels actual, ReadLabels(rows));
    const absl::StatusOr<Predictions> predictions = PredictOnDevice(features->view());
    if (!predictions.ok()) return WithAdvice(predictions.status(), rows);
    Score(actual, *predictions);
    return OutputColumns(*predictions, rows.size());
  }

  // Adds the job's advice on bad cells to an error that such a cell may have caused.
  absl::Status WithAdvice(absl::Status error, const table::Rows& rows) const {
    const auto& expected = source_.options().expected;
    if (!expected || (!absl::IsInvalidArgument(error) && !absl::IsOutOfRange(error))) return error;
    const absl::StatusOr<BadRows> bad = FindBadRows(model_, mapping_, rows, runtime_.pool());
    if (!bad.ok() || bad->empty()) return error;
    return {error.code(), absl::StrCat(error.message(), expected->bad_cell_advice)};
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
      if (mapping_.label && options_.null_for_bad_rows) {
        ReadUsableNumbers(rows, *mapping_.label, labels.numbers);
      } else if (mapping_.label) {
        ASSIGN_OR_RETURN(labels.numbers, table::ReadNumbers(rows, *mapping_.label));
      }
      return labels;
    }
    labels.classes.assign(rows.size(), table::kMissing);
    if (model_.multi_label()) {
      RETURN_IF_ERROR(ReadLabelSets(rows, labels));
      return labels;
    }
    if (!mapping_.label) return labels;
    RETURN_IF_ERROR(runtime_.pool().ForEach(rows.blocks().size(), [&](int64_t b) -> absl::Status {
      ASSIGN_OR_RETURN(const table::Cells cells,
                       table::Cells::Of(rows.blocks()[b].batch->column(*mapping_.label)));
      class_matcher_.Encode(cells, labels.classes.data() + rows.start(b));
      return absl::OkStatus();
    }));
    return labels;
  }

  absl::Status ReadLabelSets(const table::Rows& rows, Labels& labels) const {
    const table::LabelSets sets = LabelSetsOf(model_, mapping_);
    if (sets.columns.empty()) return absl::OkStatus();
    absl::StatusOr<RowLabels> read = ReadRowLabels(sets, rows, runtime_.pool());
    if (absl::IsInvalidArgument(read.status()) && !options_.keep_labels) {
      if (!options_.null_for_bad_rows) {
        return absl::InvalidArgumentError(
            absl::StrCat(read.status().message(), "; or predict with `ignore_label`"));
      }
      runtime_.Warn(absl::StrCat("some predictions are not compared with their labels: ",
                                 read.status().message()));
      read = ReadUsableRowLabels(sets, rows);
    }
    RETURN_IF_ERROR(read.status());
    labels.classes = std::move(read->presence);
    labels.sets = std::move(read->labels);
    return absl::OkStatus();
  }

  void ScoreLabelSets(const Labels& actual, const Predictions& predictions) {
    const size_t width = model_.classes.size();
    for (size_t i = 0; i < actual.classes.size(); ++i) {
      std::span<const uint8_t> own;
      if (actual.classes[i] != table::kMissing)
        own = std::span(actual.sets).subspan(i * width, width);
      result_.scores.AddLabels(std::span(predictions.decisions).subspan(i * width, width), own);
      if (!options_.keep_labels) continue;
      result_.actual_classes.push_back(actual.classes[i]);
      result_.actual_labels.insert(result_.actual_labels.end(), own.begin(), own.end());
    }
  }

  void Score(const Labels& actual, const Predictions& predictions) {
    if (model_.multi_label()) return ScoreLabelSets(actual, predictions);
    for (size_t i = 0; i < actual.numbers.size(); ++i) {
      result_.scores.AddEstimate(predictions.estimates[i], actual.numbers[i]);
      if (options_.keep_labels) result_.actual_numbers.push_back(actual.numbers[i]);
    }
    result_.scores.AddClasses(predictions.classes, actual.classes, runtime_.pool());
    if (!options_.keep_labels) return;
    std::ranges::copy(predictions.classes, std::back_inserter(result_.row_classes));
    std::ranges::copy(actual.classes, std::back_inserter(result_.actual_classes));
  }

  // Labels of text take what their classes' names do, which is known only once they are predicted.
  absl::Status ReserveLabels(std::span<const int32_t> classes) {
    if (!arrow::is_binary_like(model_.label_type->id())) return absl::OkStatus();
    for (const int32_t c : classes) label_bytes_ += model_.classes[c].size();
    return ReservePrediction(model_, options_, source_.rows(), label_bytes_, runtime_);
  }

  absl::Status AppendPredicted(const std::vector<int32_t>& codes,
                               arrow::ArrayVector& columns) const {
    const arrow::Int32Array indices(codes.size(), arrow::Buffer::Wrap(codes));
    ASSIGN_OR_RETURN(columns.emplace_back(),
                     io::FromArrow(arrow::compute::Take(*labels_, indices)));
    return absl::OkStatus();
  }

  absl::StatusOr<arrow::ArrayVector> OutputColumns(const Predictions& predictions, int64_t rows) {
    arrow::ArrayVector columns;
    if (model_.multi_label()) {
      const int64_t width = model_.classes.size();
      std::vector<int32_t> codes(rows);
      for (int64_t label = 0; label < width; ++label) {
        for (int64_t i = 0; i < rows; ++i) codes[i] = predictions.decisions[i * width + label] > 0;
        RETURN_IF_ERROR(AppendPredicted(codes, columns));
      }
    } else if (options_.class_scores) {
      columns.push_back(std::make_shared<arrow::Int32Array>(
          rows, arrow::Buffer::FromVector(predictions.classes)));
    } else if (!predictions.classes.empty()) {
      RETURN_IF_ERROR(ReserveLabels(predictions.classes));
      RETURN_IF_ERROR(AppendPredicted(predictions.classes, columns));
    }
    AppendColumns(predictions.estimates, rows, runtime_.pool(), columns);
    AppendColumns(predictions.probabilities, rows, runtime_.pool(), columns);
    if (DecisionColumns(model_, options_) > 0) {
      AppendColumns(predictions.decisions, rows, runtime_.pool(), columns);
    }
    return columns;
  }

  // LIBSVM's users fill in any label for rows whose class they do not know, and one class is often
  // trained beside labels of its table's own.
  bool AllowsUnknownLabels() const {
    const bool is_usual =
        source_.format() == io::Format::kLibsvm || model_.machine.type == svm::Type::kOneClass;
    return is_usual && !options_.keep_labels && !mapping_.label_is_guessed;
  }

  absl::StatusOr<PredictResult> Finish() {
    RETURN_IF_ERROR(CheckCategories(mapping_, result_.cells, result_.scores.rows,
                                    kAllowNewCategories.In(options_.fields), runtime_));
    RETURN_IF_ERROR(CheckLabels(model_, mapping_, result_.scores, AllowsUnknownLabels(), runtime_));
    if (result_.bad_rows > 0) {
      runtime_.Warn(absl::StrCat(table::Count(result_.bad_rows, "row"),
                                 " got a null prediction and a reason, such as ", first_reason_));
    }
    ASSIGN_OR_RETURN(result_.table,
                     io::FromArrow(arrow::Table::FromRecordBatches(schema_, batches_)));
    return std::move(result_);
  }

  const Model& model_;
  const io::Source& source_;
  const PredictOptions options_;
  ColumnMapping mapping_;
  const std::shared_ptr<arrow::Array> labels_;  // These are the PredictedValues.
  const std::shared_ptr<arrow::Schema> schema_;
  Runtime& runtime_;
  RowEncoder encoder_;
  const table::ValueMatcher class_matcher_;
  std::unique_ptr<svm::Predictor> predictor_;  // It is made for the first block.

  int64_t done_ = 0;         // Rows predicted.
  int64_t label_bytes_ = 0;  // This counts the text of the reasons too.
  std::string first_reason_;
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

io::ExpectedTable ExpectedTableFor(const Model& model, const PredictOptions& options) {
  io::ExpectedTable expected = ExpectedTableOf(model);
  expected.allows_bad_cells = options.null_for_bad_rows;
  if (!options.null_for_bad_rows) expected.bad_cell_advice = kBadRowAdvice;
  return expected;
}

absl::Status CheckKeptColumns(const Model& model, const io::Source& source,
                              const PredictOptions& options) {
  return FindKeptColumns(source, options.keep, OutputSchema(model, options)->field_names())
      .status();
}

absl::StatusOr<PredictResult> Predict(const Model& model, const io::Source& source,
                                      const PredictOptions& options, Runtime& runtime) {
  RETURN_IF_ERROR(CheckOptions(model, options));
  RETURN_IF_ERROR(ReservePrediction(model, options, source.rows(), /*label_bytes=*/0, runtime));
  ASSIGN_OR_RETURN(ColumnMapping mapping, MapColumns(model, source, runtime));
  ASSIGN_OR_RETURN(
      const std::vector<int> kept,
      FindKeptColumns(source, options.keep, OutputSchema(model, options)->field_names()));
  ASSIGN_OR_RETURN(auto labels, PredictedValues(model));
  if (kIgnoreLabel.In(options.fields)) {
    mapping.label.reset();
    mapping.label_columns.clear();
  }
  ASSIGN_OR_RETURN(
      PredictResult result,
      TablePrediction(model, options, std::move(mapping), std::move(labels), runtime).Run());
  ASSIGN_OR_RETURN(result.table, WithKeptColumns(std::move(result.table), source, kept, runtime));
  return result;
}

}  // namespace ballast::model
