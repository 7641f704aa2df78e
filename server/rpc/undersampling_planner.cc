#include "server/rpc/undersampling_planner.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/class_counts.h"
#include "core/resample/generate/random.h"
#include "core/resample/partial_input.h"
#include "core/undersample/plan.h"
#include "server/convert/options.h"
#include "server/rpc/planned_table.h"

namespace ballast::server {
namespace {

// One task sorts all the rows of a shard.
constexpr double kRowsPerShard = 50'000;
constexpr double kMaxHashShards = 4096;
// A step or an outcome has an entry for each class in each shard.
constexpr int kMaxClassEntries = 100'000;

int ShardsFor(const table::Classes& classes) {
  const double rows = std::reduce(classes.counts.begin(), classes.counts.end(), 0.0);
  const int wanted = std::min(1 + rows / kRowsPerShard, kMaxHashShards);
  return std::min<int>(wanted, kMaxClassEntries / classes.size());
}

// Divides the rows that a class keeps among the shards by systematic sampling. They add up to the
// target, and each row has the same chance, which rounding each shard's part would not give.
void AddQuotas(const ShardedClasses& counted, int c, int64_t target, uint64_t seed,
               v1::UndersamplingStep::Keep& keep) {
  const std::string& label = counted.classes.names[c];
  const int64_t rows = counted.classes.counts[c];
  absl::int128 carried = resample::Random(seed, label).At(resample::Purpose::kKeep, 0).Below(rows);
  for (int shard = 0; shard < keep.shards(); ++shard) {
    carried += absl::int128(counted.shard_rows[c][shard]) * target;
    const auto quota = static_cast<int64_t>(carried / rows);
    carried %= rows;
    if (quota == 0) continue;
    v1::PlanOutcome::ClassRows& entry = *keep.add_rows();
    entry.set_label(label);
    entry.set_shard(shard);
    entry.set_rows(quota);
  }
}

// A job would decide from the cells which labels are one class, and here none sees them.
absl::Status CheckSpellings(const v1::PlanUndersamplingRequest& request,
                            const table::Classes& classes) {
  const std::string& label = request.options().label();
  if (request.exact_text() ||
      FindPlannedColumn(request.columns(), label)->type() != PlannedColumn::TEXT ||
      !resample::LabelsMayBeRespelt(classes.names.values())) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "some values of the label column ", Quoted(label),
      " may be blank, or different spellings of one class; correct them, or set `exact_text` to "
      "make each value a class"));
}

absl::Status CheckOutcomeCount(const v1::PlanUndersamplingRequest& request, int needed) {
  if (request.outcomes_size() == needed) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the plan needs ", needed, " outcomes, but there are ", request.outcomes_size()));
}

}  // namespace

absl::StatusOr<v1::UndersamplingStep> NextUndersamplingStep(
    const v1::PlanUndersamplingRequest& request) {
  v1::UndersampleOptions wire = request.options();
  RETURN_IF_ERROR(CheckPlannedLabel(request.columns(), wire.label()));
  if (wire.row_numbers_only()) {
    return absl::InvalidArgumentError("leave `row_numbers_only` unset, as a plan gives the rows");
  }
  RETURN_IF_ERROR(ChooseFeatures(request.columns(), request.features(), wire));
  v1::UndersampleOptions resolved = wire;
  ASSIGN_OR_RETURN(const undersample::Options options, Resolve(resolved));
  const bool is_random = options.method == undersample::Method::kRandom;

  v1::UndersamplingStep step;
  step.set_hash_seed(static_cast<int64_t>(options.seed));
  const auto count_in = [&](int shards) {
    *step.mutable_count_classes() = CountStep(request.columns(), wire, shards);
    if (is_random) step.mutable_count_classes()->clear_vectors();
    return step;
  };
  if (request.outcomes().empty()) return count_in(1);
  ASSIGN_OR_RETURN(ShardedClasses counted, ReadCountOutcome(request.outcomes(0), 1, 1));
  if (!is_random) {
    RETURN_IF_ERROR(CheckOutcomeCount(request, 1));
    *step.mutable_run() = std::move(wire);
    return step;
  }

  RETURN_IF_ERROR(CheckSpellings(request, counted.classes));
  const int shards = ShardsFor(counted.classes);
  if (shards > 1) {
    if (request.outcomes_size() == 1) return count_in(shards);
    ASSIGN_OR_RETURN(counted, ReadCountOutcome(request.outcomes(1), 2, shards));
  }
  RETURN_IF_ERROR(CheckOutcomeCount(request, shards > 1 ? 2 : 1));
  RETURN_IF_ERROR(resample::CheckClassCount(
      counted.classes, arrow::Schema({arrow::field(wire.label(), arrow::utf8())}),
      undersample::SharedOptions(options)));
  v1::UndersamplingStep::Keep& keep = *step.mutable_keep();
  keep.set_shards(shards);
  ASSIGN_OR_RETURN(const std::vector<int64_t> targets,
                   undersample::Targets(counted.classes, options, [&](std::string warning) {
                     keep.add_warnings(std::move(warning));
                   }));
  for (int c = 0; c < counted.classes.size(); ++c) {
    AddQuotas(counted, c, targets[c], options.seed, keep);
  }
  return step;
}

}  // namespace ballast::server
