#include "core/model/train.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/io/source.h"
#include "core/model/examples.h"
#include "core/model/label_type.h"
#include "core/model/notes.h"
#include "core/model/one_hot.h"
#include "core/table/messages.h"

namespace ballast::model {
namespace {

// The table may take this fraction of the job's memory. Its features need the rest.
constexpr int64_t kTableShareDivisor = 4;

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
          absl::StrCat("class ", table::Quoted(classes.names[c]), " is given two weights"));
    }
    given[c] = true;
    weighed[c].weight *= weight;
  }
  return weighed;
}

absl::Status CheckFeatureCount(const TrainResult& result) {
  if (result.features > table::kMaxFeatures) return table::TooManyFeatures(result.features);
  if (result.features > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "no column is left to train on: identifiers, dates and --carry columns are not features, "
      "unless --categorical names them");
}

// Fills in all of `result` that does not depend on the solver. The table is freed on return.
absl::StatusOr<Problem> Prepare(const io::Source& source, const TrainOptions& options,
                                Runtime& runtime, TrainResult& result) {
  ThreadPool& pool = runtime.pool();
  ASSIGN_OR_RETURN(Examples examples, ReadExamples(source, options, runtime));
  const table::Rows& rows = examples.rows;
  Model& model = result.model;
  model.columns = rows.schema().field_names();
  model.named_columns = HasNamedColumns(rows.schema());
  model.label = examples.classes.column;
  model.label_type = PredictionType(rows.schema().field(model.label)->type());
  model.classes = examples.classes.names;
  result.rows = rows.size();
  ASSIGN_OR_RETURN(result.classes, WeighClasses(examples, options));
  ASSIGN_OR_RETURN(result.roles,
                   table::AssignRoles(rows, model.label, RoleOptionsOf(options), pool));

  result.scaling = options.scaling.value_or(table::HasSparseVectors(rows, result.roles)
                                                ? table::Scaling::kNone
                                                : table::Scaling::kStandard);
  ASSIGN_OR_RETURN(table::Fitted fitted,
                   table::FitEncoding(rows, result.roles, {.scaling = result.scaling}, pool));
  model.encoding = std::move(fitted.encoding);
  result.features = FeatureCount(model.encoding);
  RETURN_IF_ERROR(CheckFeatureCount(result));
  EncodingNotes notes;
  notes.Add(model.encoding, fitted.features);
  notes.Warn(rows.schema(), runtime);
  // LIBSVM counts features by the largest index, and index 0 is normally unused.
  if (source.format() == io::Format::kLibsvm && result.features > 1) --result.features;
  return Problem{.features = OneHot(model.encoding, std::move(fitted.features), pool),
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
    return absl::InvalidArgumentError(absl::StrCat("the weight of class ", table::Quoted(name),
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
