#include "core/model/train.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/source.h"
#include "core/model/examples.h"
#include "core/model/label_type.h"
#include "core/model/notes.h"
#include "core/model/one_hot.h"
#include "core/svm/train.h"

namespace ballast::model {
namespace {

// The table may take this fraction of the job's memory. Its features need the rest.
constexpr int64_t kTableShareDivisor = 4;
// Fewer categories than this are never taken for an identifier.
constexpr int64_t kManyCategories = 50;

// What the solver is given.
struct Problem {
  table::Matrix features;
  Buffer<int32_t> classes;
  Buffer<double> weights;
};

table::RoleOptions RoleOptionsOf(const TrainOptions& options) {
  return {.carry = options.carry, .categorical = options.categorical, .weight = options.weight};
}

absl::StatusOr<Examples> ReadExamples(const io::Source& source, const TrainOptions& options,
                                      Runtime& runtime) {
  const Progress progress = runtime.BeginPhase(Phase::kRead);
  if (source.rows() == 0) {
    return absl::InvalidArgumentError(absl::StrCat(source.name(), " has no rows to train on"));
  }
  const arrow::Schema& schema = *source.schema();
  ASSIGN_OR_RETURN(const int label,
                   table::ChooseLabel(schema, options.label, source.label_column()));
  ASSIGN_OR_RETURN(const auto roles, table::DeclaredRoles(schema, label, RoleOptionsOf(options)));
  std::optional<int> weight;
  if (!options.weight.empty())
    weight = std::ranges::find(roles, table::Role::kWeight) - roles.begin();
  ASSIGN_OR_RETURN(
      table::Rows rows,
      table::Rows::Read(source, runtime.host_memory_limit() / kTableShareDivisor, progress));
  return SelectExamples(std::move(rows), label, weight, runtime);
}

absl::StatusOr<std::vector<TrainedClass>> WeighClasses(const Examples& examples,
                                                       const TrainOptions& options) {
  const table::Classes& classes = examples.classes;
  const double mean_rows = static_cast<double>(examples.rows.size()) / classes.size();
  std::vector<TrainedClass> weighed;
  weighed.reserve(classes.size());
  for (int c = 0; c < classes.size(); ++c) {
    weighed.push_back({.name = classes.names[c],
                       .rows = classes.counts[c],
                       .weight = options.balanced ? mean_rows / classes.counts[c] : 1});
  }
  std::vector<bool> given(classes.size());
  for (const auto& [name, weight] : options.class_weights) {
    ASSIGN_OR_RETURN(const int32_t c, classes.Find(name));
    if (given[c]) {
      return absl::InvalidArgumentError(
          absl::StrCat("class ", Quoted(classes.names[c]), " is given two weights"));
    }
    given[c] = true;
    weighed[c].weight *= weight;
  }
  return weighed;
}

// LIBSVM text has no types, and its users expect whole labels back as integers.
std::shared_ptr<arrow::DataType> LabelType(const io::Source& source,
                                           const table::Classes& classes) {
  if (source.format() == io::Format::kLibsvm &&
      TypedLabels(classes.names.values(), arrow::int64()).ok()) {
    return arrow::int64();
  }
  return PredictionType(source.schema()->field(classes.column)->type());
}

// Features can be far larger than their table: a boolean takes one bit there.
absl::Status CheckMemory(const table::Rows& rows, int64_t feature_bytes_per_row, Runtime& runtime) {
  const int64_t bytes = rows.bytes() + rows.size() * feature_bytes_per_row;
  if (bytes <= runtime.host_memory_limit()) return absl::OkStatus();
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

// Sets the result's scaling, its number of features and its model's encoding.
absl::StatusOr<table::Matrix> Encode(const table::Rows& rows, const TrainOptions& options,
                                     Runtime& runtime, TrainResult& result) {
  const int64_t columns = std::ranges::count(result.roles, table::Role::kNumeric) +
                          std::ranges::count(result.roles, table::Role::kCategorical);
  RETURN_IF_ERROR(CheckMemory(rows, columns * (sizeof(float) + sizeof(double)), runtime));
  result.scaling = options.scaling.value_or(table::HasSparseVectors(rows, result.roles)
                                                ? table::Scaling::kNone
                                                : table::Scaling::kStandard);
  ASSIGN_OR_RETURN(
      table::Fitted fitted,
      table::FitEncoding(rows, result.roles, {.scaling = result.scaling}, runtime.pool()));
  const table::Encoding& encoding = result.model.encoding = std::move(fitted.encoding);
  result.features = FeatureCount(encoding);
  if (result.features > table::kMaxFeatures) return table::TooManyFeatures(result.features);
  if (result.features == 0) {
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

// Fills in all of `result` that does not depend on the solver. The table is freed on return.
absl::StatusOr<Problem> Prepare(const io::Source& source, const TrainOptions& options,
                                Runtime& runtime, TrainResult& result) {
  ASSIGN_OR_RETURN(Examples examples, ReadExamples(source, options, runtime));
  const table::Rows& rows = examples.rows;
  Model& model = result.model;
  model.columns = rows.schema().field_names();
  model.named_columns = HasNamedColumns(rows.schema());
  model.label = examples.classes.column;
  model.label_type = LabelType(source, examples.classes);
  model.classes = examples.classes.names;
  result.rows = rows.size();
  ASSIGN_OR_RETURN(result.classes, WeighClasses(examples, options));
  ASSIGN_OR_RETURN(result.roles,
                   table::AssignRoles(rows, model.label, RoleOptionsOf(options), runtime.pool()));
  ASSIGN_OR_RETURN(table::Matrix features, Encode(rows, options, runtime, result));
  // LIBSVM counts features by the largest index, and index 0 is normally unused.
  if (source.format() == io::Format::kLibsvm && result.features > 1) --result.features;
  return Problem{.features = std::move(features),
                 .classes = std::move(examples.row_classes),
                 .weights = std::move(examples.weights)};
}

svm::TrainOptions SolverOptions(const TrainOptions& options, double default_gamma) {
  return {.kernel = {.kind = options.kernel,
                     .gamma = options.gamma.value_or(default_gamma),
                     .coef0 = options.coef0,
                     .degree = options.degree},
          .c = options.c,
          .tolerance = options.tolerance};
}

absl::StatusOr<svm::Fit> Solve(const Problem& problem, svm::TrainOptions options,
                               Runtime& runtime) {
  const svm::Examples examples = {.rows = problem.features.view(),
                                  .classes = problem.classes,
                                  .class_count = static_cast<int>(options.class_weights.size()),
                                  .weights = problem.weights};
  ASSIGN_OR_RETURN(const auto context,
                   runtime.LeaseDevice(svm::TrainingDemand(examples.rows, examples.class_count)));
  options.progress = runtime.BeginPhase(Phase::kSolve);
  return svm::Train(*context, examples, options);
}

}  // namespace

absl::Status Validate(const TrainOptions& options) {
  for (const auto& [name, weight] : options.class_weights) {
    if (std::isfinite(weight) && weight > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat("the weight of class ", Quoted(name),
                                                   " must be a positive number, not ", weight));
  }
  return svm::CheckOptions(SolverOptions(options, /*default_gamma=*/1), /*class_count=*/2);
}

absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  TrainResult result;
  ASSIGN_OR_RETURN(const Problem problem, Prepare(source, options, runtime, result));
  svm::TrainOptions solver = SolverOptions(options, 1.0 / result.features);
  for (const TrainedClass& trained : result.classes) solver.class_weights.push_back(trained.weight);
  ASSIGN_OR_RETURN(svm::Fit fit, Solve(problem, std::move(solver), runtime));

  result.objective = fit.objective;
  result.gap = fit.gap;
  result.iterations = fit.iterations;
  for (size_t c = 0; c < result.classes.size(); ++c) {
    result.classes[c].support_vectors = fit.machine.support_counts[c];
  }
  result.model.machine = std::move(fit.machine);
  result.model.support_vectors =
      table::Matrix::Take(problem.features.view(), fit.support_rows, runtime.pool());
  return result;
}

}  // namespace ballast::model
