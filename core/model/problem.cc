#include "core/model/problem.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/spelling.h"
#include "core/model/class_order.h"
#include "core/model/defaults.h"
#include "core/model/labels.h"
#include "core/model/one_hot.h"
#include "core/model/oversampling.h"
#include "core/model/precomputed.h"
#include "core/model/validation/oversampled_class.h"
#include "core/runtime/step_runtime.h"
#include "core/table/interpret.h"

namespace ballast::model {
namespace {

// What is reserved for a cell until the table has been read.
constexpr double kGuessedCellBytes = 8;

table::RoleOptions RoleOptionsOf(const TrainOptions& options) {
  table::RoleOptions roles = {.carry = options.carry,
                              .categorical = options.categorical,
                              .numeric = options.numeric,
                              .weight = options.weight};
  if (!options.group.empty()) roles.carry.push_back(options.group);
  return roles;
}

// The column that its name or the format marks as a label, unless the options give it another role.
std::optional<int> OneClassLabel(const io::Source& source, const TrainOptions& options) {
  const std::optional<int> marked = MarkedLabel(source);
  if (!marked) return marked;
  const table::RoleOptions stated = RoleOptionsOf(options);
  for (const auto* names : {&stated.carry, &stated.categorical, &stated.numeric}) {
    for (const std::string& name : *names) {
      if (table::FindColumn(*source.schema(), name, "").value_or(-1) == *marked)
        return std::nullopt;
    }
  }
  return marked;
}

// A column called y may be a coordinate, and one class has no need of a label.
absl::Status CheckOneClassLabel(const table::Rows& rows, int label, ThreadPool& pool) {
  const arrow::Field& field = *rows.schema().field(label);
  if (table::KindOf(*field.type()) != table::Kind::kNumber) return absl::OkStatus();
  const absl::StatusOr<table::Classes> classes = table::CountClasses(rows, label, pool);
  if (classes.ok() && (classes->size() <= 2 || !absl::EqualsIgnoreCase(field.name(), "y"))) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "column ", Quoted(field.name()),
      " is named like a label but may be a measurement; name it in --numeric to make it a feature, "
      "or in --carry to leave it out"));
}

absl::StatusOr<ExampleOptions> FindColumns(const io::Source& source, const TrainOptions& options) {
  const arrow::Schema& schema = *source.schema();
  ExampleOptions found = {
      .type = options.type, .lenient = options.lenient, .positive = options.positive};
  if (options.type == svm::Type::kOneClass && options.label.empty()) {
    found.label = OneClassLabel(source, options);
  } else {
    ASSIGN_OR_RETURN(found.label, table::ChooseLabel(schema, options.label, source.label_column()));
  }
  if (!options.group.empty()) {
    ASSIGN_OR_RETURN(const int group, table::FindColumn(schema, options.group, "group"));
    if (group == found.label) return absl::InvalidArgumentError("the label cannot be the --group");
  }
  ASSIGN_OR_RETURN(const auto roles,
                   table::DeclaredRoles(schema, found.label, RoleOptionsOf(options)));
  if (!options.weight.empty()) {
    found.weight = std::ranges::find(roles, table::Role::kWeight) - roles.begin();
  }
  return found;
}

// Oversampling hides which class was the smaller, and that one would have been the positive class.
absl::Status PutOversampledClassFirst(std::span<const table::Role> roles, ThreadPool& pool,
                                      Examples& examples) {
  ASSIGN_OR_RETURN(const std::optional<int32_t> grown, FindOversampledClass(examples, roles, pool));
  if (grown.value_or(0) == 0) return absl::OkStatus();
  SwapClasses(examples.classes);
  for (int32_t& c : examples.row_classes) c = 1 - c;
  return absl::OkStatus();
}

void DescribeLabel(const io::Source& source, const table::Classes& classes, Model& model) {
  model.classes = classes.names;
  if (svm::IsClassifier(model.machine.type)) {
    model.label_type = LabelType(source, classes);
    model.spellings = LabelSpellings(source, classes, *model.label_type);
  } else {
    model.label_type = svm::IsRegressor(model.machine.type) ? arrow::float64() : arrow::int64();
  }
}

// Spark stores each vector in whichever way is smaller, so a few of either kind must not decide.
table::Scaling ChooseScaling(const table::Rows& rows, std::span<const table::Role> roles,
                             const TrainOptions& options) {
  if (options.scaling) return *options.scaling;
  if (options.kernel == svm::KernelKind::kPrecomputed) return table::Scaling::kNone;
  const table::VectorCounts vectors = table::CountVectors(rows, roles);
  return vectors.sparse <= vectors.dense ? table::Scaling::kStandard : table::Scaling::kNone;
}

// Features can be far larger than their table: a boolean takes one bit there.
absl::Status CheckMemory(const table::Rows& rows, int64_t feature_bytes_per_row, Runtime& runtime) {
  const int64_t bytes = rows.bytes() + rows.size() * feature_bytes_per_row;
  if (bytes <= runtime.host_memory_limit()) return runtime.ReserveHostMemory(bytes);
  return absl::ResourceExhaustedError(
      absl::StrCat("the features of ", rows.size(), " rows need ", CeilDiv(bytes, kMiB),
                   " MiB of memory, but the job has ", runtime.host_memory_limit() / kMiB,
                   " MiB; use fewer rows or columns"));
}

std::vector<int64_t> RowNumbers(const table::Rows& rows) {
  std::vector<int64_t> numbers;
  numbers.reserve(rows.size());
  for (const table::Block& block : rows.blocks()) {
    for (int64_t i = 0; i < block.size(); ++i) numbers.push_back(block.RowNumber(i));
  }
  return numbers;
}

// A table of kernel values has no serial numbers of its own, so its rows are given theirs.
table::Matrix ToMatrix(const table::Rows& rows, const Model& model, table::Features features,
                       ThreadPool& pool) {
  table::Matrix matrix = OneHot(model.encoding, std::move(features), pool);
  if (!model.precomputed() || model.serial_first) return matrix;
  std::vector<double> serials;
  for (const int64_t number : RowNumbers(rows)) serials.push_back(number + 1);
  return WithFirstColumn(matrix.view(), serials);
}

// Checks the serial numbers that LIBSVM text states, or that a table is square.
absl::Status CheckKernel(const io::Source& source, const table::Rows& rows,
                         const kernels::MatrixView& values, const Model& model) {
  if (model.serial_first) {
    const Buffer<double> serials = FirstColumn(values);
    for (int64_t i = 0; i < values.rows; ++i) {
      if (IsSerial(serials[i], values.columns - 1)) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "row ", rows.RowNumber(i) + 1, " of a precomputed kernel must start with 0:N, where",
          " N is its serial number, from 1 to the largest index, ", values.columns - 1));
    }
    return CheckKernelRows(rows, model.encoding.numeric.back().column, serials);
  }
  if (model.encoding.categorical.empty() && model.encoding.numeric_width() == source.rows()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "a precomputed kernel of ", source.rows(), " rows needs as many numbers in each row, and ",
      "no categories, but there are ", model.encoding.numeric_width(), " and ",
      model.encoding.categorical.size(), "; leave out other columns with --carry"));
}

// Adds the new rows to the examples and to their features.
absl::Status AddRows(const io::Source& source, const TrainOptions& options, Runtime& runtime,
                     Examples& examples, table::Matrix& features, TrainResult& result) {
  const DeviceDemand solving =
      svm::TrainingDemand(features.view(), examples.classes.size(), SolverOptions(options));
  features = {};
  StepRuntime step(runtime,
                   {.held_bytes = examples.rows.bytes(), .operations_ahead = solving.operations});
  ASSIGN_OR_RETURN(const Examples made, Oversample(examples, options, result, source.rows(), step));
  for (size_t c = 0; c < result.classes.size(); ++c) {
    result.classes[c].rows_added = made.classes.counts[c];
  }
  examples.Append(made);
  ASSIGN_OR_RETURN(features, FeaturesOf(examples.rows, result.model, runtime));
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckColumns(const io::Source& source, const TrainOptions& options) {
  return FindColumns(source, options).status();
}

absl::StatusOr<Examples> ReadExamples(const io::Source& source, const TrainOptions& options,
                                      Runtime& runtime, TrainResult& result) {
  const Progress progress = runtime.BeginPhase(Phase::kRead);
  if (source.rows() == 0) {
    return absl::InvalidArgumentError(absl::StrCat(source.name(), " has no rows to train on"));
  }
  ASSIGN_OR_RETURN(const ExampleOptions columns, FindColumns(source, options));
  const int64_t table_limit = runtime.host_memory_limit() / kTableShareDivisor;
  const double guess = kGuessedCellBytes * source.rows() * source.schema()->num_fields();
  RETURN_IF_ERROR(runtime.ReserveHostMemory(std::min<double>(guess, table_limit)));
  ASSIGN_OR_RETURN(
      table::Interpretation read,
      table::Interpret(source, columns.label, RoleOptionsOf(options), progress.Part(0, 0.5)));
  ASSIGN_OR_RETURN(table::Rows all,
                   table::Rows::Read(*read.source, table_limit, progress.Part(0.5, 1)));
  ASSIGN_OR_RETURN(Examples examples, SelectExamples(std::move(all), columns, runtime));
  const table::Rows& rows = examples.rows;
  if (options.type == svm::Type::kOneClass && columns.label && options.label.empty() &&
      !source.label_column()) {
    RETURN_IF_ERROR(CheckOneClassLabel(rows, *columns.label, runtime.pool()));
  }
  if (svm::IsClassifier(options.type)) {
    RETURN_IF_ERROR(io::CheckLabelSpellings(source, *columns.label));
    if (options.positive.empty() && !options.lenient &&
        options.kernel != svm::KernelKind::kPrecomputed) {
      RETURN_IF_ERROR(PutOversampledClassFirst(read.roles, runtime.pool(), examples));
    }
  }
  Model& model = result.model;
  model.columns = rows.schema().field_names();
  model.named_columns = HasNamedColumns(rows.schema());
  model.record = std::move(read.record);
  model.label = columns.label;
  model.exact_text = source.exact_text();
  model.machine.type = options.type;
  model.machine.kernel.kind = options.kernel;
  model.serial_first = model.precomputed() && source.format() == io::Format::kLibsvm;
  DescribeLabel(source, examples.classes, model);
  model.first_is_positive = svm::IsClassifier(options.type) && model.classes.size() == 2 &&
                            !(options.lenient && options.positive.empty());
  result.rows = rows.size();
  result.unlabelled = examples.unlabelled;
  result.roles = std::move(read.roles);
  result.scaling = ChooseScaling(rows, result.roles, options);
  return examples;
}

absl::StatusOr<table::Matrix> FitFeatures(const table::Rows& rows, const TrainOptions& options,
                                          Runtime& runtime, TrainResult& result) {
  const int64_t columns = std::ranges::count(result.roles, table::Role::kNumeric) +
                          std::ranges::count(result.roles, table::Role::kCategorical);
  RETURN_IF_ERROR(CheckMemory(rows, columns * (sizeof(float) + sizeof(double)), runtime));
  const table::EncodingOptions how = {.scaling = result.scaling,
                                      .missing_features = !result.model.precomputed()};
  ASSIGN_OR_RETURN(table::Fitted fitted,
                   table::FitEncoding(rows, result.roles, how, runtime.pool()));
  PoolCategories(fitted);
  const table::Encoding& encoding = result.model.encoding = std::move(fitted.encoding);
  result.features = FeatureCount(encoding);
  if (result.features > table::kMaxFeatures) return table::TooManyFeatures(result.features);
  // LIBSVM trains on rows that list nothing.
  if (result.features == 0 && !(options.lenient && IsOneVector(encoding))) {
    return absl::InvalidArgumentError(
        "no column is left to train on: identifiers, dates and --carry columns are not features, "
        "unless --categorical names them");
  }
  RETURN_IF_ERROR(CheckMemory(rows, FeatureBytesPerRow(encoding), runtime));
  CountCells(rows.schema(), encoding, fitted.features, result.cells);
  return ToMatrix(rows, result.model, std::move(fitted.features), runtime.pool());
}

absl::StatusOr<table::Matrix> FeaturesOf(const table::Rows& rows, const Model& model,
                                         Runtime& runtime) {
  RETURN_IF_ERROR(CheckMemory(rows, FeatureBytesPerRow(model.encoding), runtime));
  ASSIGN_OR_RETURN(table::Features features, table::Encode(model.encoding, rows, runtime.pool()));
  return ToMatrix(rows, model, std::move(features), runtime.pool());
}

absl::StatusOr<table::Matrix> FitTable(const io::Source& source, const Examples& examples,
                                       const TrainOptions& options, Runtime& runtime,
                                       TrainResult& result) {
  ASSIGN_OR_RETURN(table::Matrix features, FitFeatures(examples.rows, options, runtime, result));
  if (result.model.precomputed()) {
    RETURN_IF_ERROR(CheckKernel(source, examples.rows, features.view(), result.model));
  }
  RETURN_IF_ERROR(CheckHolds(options.format, result.model));
  // LIBSVM counts features by the largest index, and index 0 is normally unused.
  const bool is_libsvm_text = source.format() == io::Format::kLibsvm;
  if (is_libsvm_text && result.features > 1) --result.features;
  result.options =
      WithDefaults(options, {features.view(), examples.targets, result.features, is_libsvm_text},
                   runtime.pool());
  return features;
}

absl::StatusOr<std::vector<double>> WeighClasses(const table::Classes& classes,
                                                 const TrainOptions& options, Runtime& runtime) {
  std::vector<double> weights(classes.size(), 1);
  if (options.type != svm::Type::kCSvc) {
    if (HasClassWeights(options)) runtime.Warn("ignored the class weights, which are for C-SVC");
    return weights;
  }
  const std::vector<int64_t>& counts = classes.counts;
  const double mean_rows = std::reduce(counts.begin(), counts.end(), 0.0) /
                           (classes.size() - std::ranges::count(counts, 0));
  for (int c = 0; options.balanced && c < classes.size(); ++c) {
    if (counts[c] > 0) weights[c] = mean_rows / counts[c];
  }
  std::vector<bool> given(classes.size());
  for (const auto& [name, weight] : options.class_weights) {
    const absl::StatusOr<int32_t> c = classes.Find(name);
    if (!c.ok() && options.lenient) {
      runtime.Warn(absl::StrCat("ignored a weight: ", c.status().message()));
      continue;
    }
    RETURN_IF_ERROR(c.status());
    if (given[*c]) {
      return absl::InvalidArgumentError(
          absl::StrCat("class ", Quoted(classes.names[*c]), " is given two weights"));
    }
    given[*c] = true;
    weights[*c] *= weight;
  }
  return weights;
}

absl::StatusOr<Problem> MakeProblem(const io::Source& source, Examples examples,
                                    table::Matrix features, Runtime& runtime, TrainResult& result) {
  const TrainOptions& options = result.options;
  const table::Classes& classes = examples.classes;
  for (int c = 0; svm::IsClassifier(options.type) && c < classes.size(); ++c) {
    result.classes.push_back({.name = classes.names[c], .rows = classes.counts[c]});
  }
  if (options.oversampling) {
    RETURN_IF_ERROR(AddRows(source, options, runtime, examples, features, result));
  }
  ASSIGN_OR_RETURN(const std::vector<double> weights, WeighClasses(classes, options, runtime));
  for (size_t c = 0; c < result.classes.size(); ++c) result.classes[c].weight = weights[c];
  return Problem{.features = std::move(features),
                 .classes = std::move(examples.row_classes),
                 .targets = std::move(examples.targets),
                 .weights = std::move(examples.weights),
                 .source_rows = RowNumbers(examples.rows)};
}

}  // namespace ballast::model
