#include "core/model/problem.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/spelling.h"
#include "core/model/labels.h"
#include "core/model/notes.h"
#include "core/model/one_hot.h"
#include "core/model/oversampling.h"
#include "core/model/precomputed.h"
#include "core/runtime/step_runtime.h"
#include "core/table/interpret.h"

namespace ballast::model {
namespace {

// What is reserved for a cell until the table has been read.
constexpr double kGuessedCellBytes = 8;
// Fewer categories than this are never taken for an identifier.
constexpr int64_t kManyCategories = 50;

table::RoleOptions RoleOptionsOf(const TrainOptions& options) {
  return {.carry = options.carry,
          .categorical = options.categorical,
          .numeric = options.numeric,
          .weight = options.weight};
}

absl::StatusOr<ExampleOptions> FindColumns(const io::Source& source, const TrainOptions& options) {
  const arrow::Schema& schema = *source.schema();
  ExampleOptions found = {.type = options.type, .lenient = options.lenient};
  if (options.type == svm::Type::kOneClass && options.label.empty()) {
    found.label = MarkedLabel(source);
  } else {
    ASSIGN_OR_RETURN(found.label, table::ChooseLabel(schema, options.label, source.label_column()));
  }
  ASSIGN_OR_RETURN(const auto roles,
                   table::DeclaredRoles(schema, found.label, RoleOptionsOf(options)));
  if (!options.weight.empty()) {
    found.weight = std::ranges::find(roles, table::Role::kWeight) - roles.begin();
  }
  return found;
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
                             const TrainOptions& options, Runtime& runtime) {
  if (options.scaling) return *options.scaling;
  if (options.kernel == svm::KernelKind::kPrecomputed) return table::Scaling::kNone;
  const table::VectorCounts vectors = table::CountVectors(rows, roles);
  if (vectors.sparse <= vectors.dense) return table::Scaling::kStandard;
  if (vectors.dense > 0) {
    runtime.Warn("most of the vectors are sparse, so nothing is scaled; --scale chooses");
  }
  return table::Scaling::kNone;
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

// Oversampling repeats an identifier that it could not tell for one, in a class of few rows.
void WarnOfIdentifiers(const table::Encoding& encoding, const table::Rows& rows, Runtime& runtime) {
  for (const table::CategoricalColumn& column : encoding.categorical) {
    const int64_t values = column.categories.size();
    if (values < kManyCategories || 2 * values < rows.size()) continue;
    runtime.Warn(absl::StrCat("column ", Quoted(rows.schema().field(column.column)->name()),
                              " has ", values, " distinct values in ", rows.size(),
                              " rows, and each becomes a feature; if it is an identifier, leave it "
                              "out with --carry"));
  }
}

// Checks the serial numbers that LIBSVM text states, and gives a table's rows theirs.
absl::Status NumberRows(const io::Source& source, const table::Rows& rows, Problem& problem,
                        Model& model) {
  const kernels::MatrixView values = problem.features.view();
  model.serial_first = source.format() == io::Format::kLibsvm;
  if (model.serial_first) {
    const Buffer<double> serials = FirstColumn(values);
    for (int64_t i = 0; i < values.rows; ++i) {
      if (IsSerial(serials[i], values.columns - 1)) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "row ", problem.source_rows[i] + 1, " of a precomputed kernel must start with 0:N, where",
          " N is its serial number, from 1 to the largest index, ", values.columns - 1));
    }
    return CheckKernelRows(rows, model.encoding.numeric.back().column, serials);
  }
  if (!model.encoding.categorical.empty() || values.columns != source.rows()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a precomputed kernel of ", source.rows(), " rows needs as many numbers in each row, and ",
        "no categories, but there are ", model.encoding.numeric_width(), " and ",
        model.encoding.categorical.size(), "; leave out other columns with --carry"));
  }
  std::vector<double> serials(values.rows);
  for (int64_t i = 0; i < values.rows; ++i) serials[i] = problem.source_rows[i] + 1;
  problem.features = WithFirstColumn(values, serials);
  return absl::OkStatus();
}

// Adds the new rows to the examples and to their features.
absl::Status AddRows(const io::Source& source, const TrainOptions& options, Runtime& runtime,
                     Examples& examples, table::Matrix& features, TrainResult& result) {
  const DeviceDemand solving = svm::TrainingDemand(features.view(), examples.classes.size(),
                                                   SolverOptions(options, /*default_gamma=*/1));
  features = {};
  StepRuntime step(runtime,
                   {.held_bytes = examples.rows.bytes(), .operations_ahead = solving.operations});
  ASSIGN_OR_RETURN(const Examples made, Oversample(examples, options, result, source.rows(), step));
  for (size_t c = 0; c < result.classes.size(); ++c) {
    result.classes[c].rows_added = made.classes.counts[c];
  }
  examples.Append(made);
  ASSIGN_OR_RETURN(features, FeaturesOf(examples.rows, result.model.encoding, runtime));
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
  if (options.label.empty() && !source.label_column() &&
      std::ranges::count(examples.row_classes, table::kUnseen) > 0) {
    runtime.Warn(absl::StrCat("left out column ",
                              Quoted(rows.schema().field(*columns.label)->name()),
                              " as a label, by its name; if it is a feature, rename it"));
  }
  if (svm::IsClassifier(options.type)) {
    RETURN_IF_ERROR(io::CheckLabelSpellings(source, *columns.label));
  }
  Model& model = result.model;
  model.columns = rows.schema().field_names();
  model.named_columns = HasNamedColumns(rows.schema());
  model.label = columns.label;
  model.machine.type = options.type;
  DescribeLabel(source, examples.classes, model);
  result.rows = rows.size();
  result.roles = std::move(read.roles);
  result.scaling = ChooseScaling(rows, result.roles, options, runtime);
  return examples;
}

absl::StatusOr<table::Matrix> FitFeatures(const table::Rows& rows, const TrainOptions& options,
                                          Runtime& runtime, TrainResult& result) {
  const int64_t columns = std::ranges::count(result.roles, table::Role::kNumeric) +
                          std::ranges::count(result.roles, table::Role::kCategorical);
  RETURN_IF_ERROR(CheckMemory(rows, columns * (sizeof(float) + sizeof(double)), runtime));
  ASSIGN_OR_RETURN(
      table::Fitted fitted,
      table::FitEncoding(rows, result.roles, {.scaling = result.scaling}, runtime.pool()));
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
  EncodingNotes notes;
  notes.Add(encoding, fitted.features);
  notes.Warn(rows.schema(), runtime);
  WarnOfIdentifiers(encoding, rows, runtime);
  return OneHot(encoding, std::move(fitted.features), runtime.pool());
}

absl::StatusOr<table::Matrix> FeaturesOf(const table::Rows& rows, const table::Encoding& encoding,
                                         Runtime& runtime) {
  RETURN_IF_ERROR(CheckMemory(rows, FeatureBytesPerRow(encoding), runtime));
  ASSIGN_OR_RETURN(table::Features features, table::Encode(encoding, rows, runtime.pool()));
  return OneHot(encoding, std::move(features), runtime.pool());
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

absl::StatusOr<Problem> Prepare(const io::Source& source, const TrainOptions& options,
                                Runtime& runtime, TrainResult& result) {
  ASSIGN_OR_RETURN(Examples examples, ReadExamples(source, options, runtime, result));
  const table::Rows& rows = examples.rows;
  const table::Classes& classes = examples.classes;
  for (int c = 0; svm::IsClassifier(options.type) && c < classes.size(); ++c) {
    result.classes.push_back({.name = classes.names[c], .rows = classes.counts[c]});
  }
  ASSIGN_OR_RETURN(table::Matrix features, FitFeatures(rows, options, runtime, result));
  if (options.oversampling) {
    RETURN_IF_ERROR(AddRows(source, options, runtime, examples, features, result));
  }
  ASSIGN_OR_RETURN(const std::vector<double> weights, WeighClasses(classes, options, runtime));
  for (size_t c = 0; c < result.classes.size(); ++c) result.classes[c].weight = weights[c];
  Problem problem = {.features = std::move(features),
                     .classes = std::move(examples.row_classes),
                     .targets = std::move(examples.targets),
                     .weights = std::move(examples.weights)};
  // LIBSVM counts features by the largest index, and index 0 is normally unused.
  if (source.format() == io::Format::kLibsvm && result.features > 1) --result.features;
  for (const table::Block& block : rows.blocks()) {
    for (int64_t i = 0; i < block.size(); ++i) problem.source_rows.push_back(block.RowNumber(i));
  }
  if (options.kernel == svm::KernelKind::kPrecomputed) {
    RETURN_IF_ERROR(NumberRows(source, rows, problem, result.model));
  }
  return problem;
}

}  // namespace ballast::model
