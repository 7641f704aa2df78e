#include "core/model/train/oversampling.h"

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/io/source.h"
#include "core/model/row_labels.h"
#include "core/model/train/training_data.h"
#include "core/resample/plan.h"
#include "core/runtime/memory.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

// Names may repeat, and may themselves look like positions.
std::string Position(const absl::flat_hash_set<std::string_view>& names, size_t column) {
  std::string position = absl::StrCat(column + 1);
  while (names.contains(position)) position.insert(0, "0");
  return position;
}

resample::Options MethodOptions(const Oversampling& asked, uint64_t seed) {
  resample::Options options = {.method = asked.method,
                               .ratio = asked.ratio,
                               .k = asked.k,
                               .seed = seed,
                               .synthetic_only = true};
  options.values = asked.values;
  options.relevance = asked.relevance;
  return options;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const io::Source>> SourceOf(const Examples& real, ThreadPool& pool) {
  arrow::RecordBatchVector batches;
  for (const table::Block& block : real.rows.blocks()) batches.push_back(block.batch);
  return io::Source::Of("the training rows", std::make_shared<arrow::Schema>(real.rows.schema()),
                        batches, pool);
}

absl::Status Validate(const LearningTask& task, const Oversampling& options) {
  if (task.kernel == svm::KernelKind::kPrecomputed) {
    return absl::InvalidArgumentError("oversampling is not for a precomputed kernel");
  }
  const bool for_numbers = resample::LabelKindOf(options.method) == resample::LabelKind::kNumber;
  if (for_numbers && !svm::IsRegressor(task.type)) {
    return absl::InvalidArgumentError(
        absl::StrCat(options.method, " is for regression, such as `type=epsilon-svr`"));
  }
  if (!for_numbers && !svm::IsClassifier(task.type)) {
    return absl::InvalidArgumentError(absl::StrCat(
        options.method, " oversampling is for c-svc and nu-svc; regression takes smogn"));
  }
  return resample::Validate(MethodOptions(options, /*seed=*/0));
}

resample::Options OversampleOptionsFor(const Examples& real, const FeatureColumns& columns,
                                       const Oversampling& options, uint64_t seed) {
  resample::Options made = MethodOptions(options, seed);
  made.scale = columns.scaling;
  absl::flat_hash_set<std::string_view> names;
  for (const auto& field : real.rows.schema().fields()) names.insert(field->name());
  for (size_t column = 0; column < columns.roles.size(); ++column) {
    std::string position = Position(names, column);
    switch (columns.roles[column]) {
      case table::Role::kLabel:
        (real.label_count() > 0 ? made.labels.emplace_back() : made.label) = std::move(position);
        break;
      case table::Role::kNumeric:
        made.numeric.push_back(std::move(position));
        break;
      case table::Role::kCategorical:
        made.categorical.push_back(std::move(position));
        break;
      default:
        made.carry.push_back(std::move(position));
    }
  }
  return made;
}

absl::StatusOr<Examples> Oversample(const Examples& real, const FeatureColumns& columns,
                                    const Oversampling& options, uint64_t seed, int64_t first_row,
                                    Runtime& runtime) {
  ThreadPool& pool = runtime.pool();
  ASSIGN_OR_RETURN(auto source, SourceOf(real, pool));
  const std::shared_ptr<arrow::Schema> schema = source->schema();
  ASSIGN_OR_RETURN(const auto plan,
                   resample::MakePlan(std::move(source),
                                      OversampleOptionsFor(real, columns, options, seed), runtime));
  const int64_t limit = MemoryShare(runtime, MemoryUse::kTrainingTable);
  const double guess = 1.0 * real.rows.bytes() / real.rows.size() * plan->rows();
  RETURN_IF_ERROR(runtime.ReserveHostMemory(plan->memory_bytes() + std::min<double>(guess, limit)));
  const Progress progress = runtime.BeginPhase(Phase::kRead);
  Examples made = {
      .rows = table::Rows(schema), .classes = real.classes, .label_sets = real.label_sets};
  RETURN_IF_ERROR(plan->Read(0, plan->rows(), pool, [&](const auto& batch) -> absl::Status {
    made.rows.Append({.batch = batch, .first_row = first_row + made.rows.size()});
    RETURN_IF_ERROR(CheckTableMemory(made.rows, plan->rows(), "new rows", runtime));
    return progress.Report(1.0 * made.rows.size() / plan->rows());
  }));
  if (real.label_count() > 0) {
    ASSIGN_OR_RETURN(RowLabels read, ReadRowLabels(real.label_sets, made.rows, pool));
    made.row_labels = std::move(read.labels);
  } else if (!real.targets.empty()) {
    ASSIGN_OR_RETURN(made.targets, table::ReadNumbers(made.rows, real.classes.column));
  } else {
    ASSIGN_OR_RETURN(made.row_classes, made.classes.Of(made.rows, pool));
  }
  made.CountClasses();
  if (!real.weights.empty()) {
    const int column =
        std::ranges::find(columns.roles, table::Role::kWeight) - columns.roles.begin();
    ASSIGN_OR_RETURN(made.weights, table::ReadNumbers(made.rows, column));
  }
  return made;
}

}  // namespace ballast::model
