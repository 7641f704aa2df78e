// MLSMOTE, of Charte, Rivera, del Jesus and Herrera (2015), is for rows with several labels. The
// rows of each rare label are treated as a class, and generate/label_votes.h labels the new ones.

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/methods/sampler_table.h"
#include "core/table/label_sets.h"

namespace ballast::resample {
namespace {

// Rounding must not make one of several equal ratios exceed their mean.
constexpr double kMeanRounding = 1e-12;

// A label's imbalance ratio, IRLbl, is the rows of the commonest label over its own. It is rare if
// that is above the mean of the ratios, MeanIR. Labels that no row has are left out.
std::vector<bool> FindRareLabels(const std::vector<int64_t>& counts) {
  const double largest = std::ranges::max(counts);
  double sum = 0;
  for (const int64_t rows : counts) sum += rows > 0 ? largest / rows : 0;
  const double mean = sum / (std::ssize(counts) - std::ranges::count(counts, 0));
  std::vector<bool> rare;
  rare.reserve(counts.size());
  for (const int64_t rows : counts) {
    rare.push_back(rows > 0 && largest / rows > mean * (1 + kMeanRounding));
  }
  return rare;
}

absl::StatusOr<std::vector<int64_t>> RowsToAddToLabels(const table::Classes& labels,
                                                       const Options& options, Runtime& runtime) {
  if (!options.counts.empty()) {
    ASSIGN_OR_RETURN(std::vector<int64_t> added, AddedByCounts(labels, options.counts));
    for (int c = 0; c < labels.size(); ++c) {
      if (added[c] == 0 || labels.counts[c] > 0) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "no row has the label ", Quoted(labels.names[c]), ", so leave it out of `counts`"));
    }
    return added;
  }
  ASSIGN_OR_RETURN(const int64_t target,
                   SizeByRatio(options.ratio.value_or(1), std::ranges::max(labels.counts)));
  const std::vector<bool> rare = FindRareLabels(labels.counts);
  if (std::ranges::count(rare, true) == 0) {
    runtime.Warn("no label is rarer than another, so no rows are added; `counts` can ask for some");
  }
  std::vector<int64_t> added(labels.size());
  for (int c = 0; c < labels.size(); ++c) {
    if (!rare[c]) continue;
    added[c] = options.ratio ? std::max<int64_t>(target - labels.counts[c], 0) : labels.counts[c];
  }
  return added;
}

absl::StatusOr<ClassCounts> ReadLabelBags(const io::Source& source, const Options& options,
                                          Runtime& runtime) {
  const std::vector<std::string> named =
      options.label.empty() ? options.labels : std::vector{options.label};
  const Progress progress = runtime.BeginPhase(Phase::kRead);
  ASSIGN_OR_RETURN(const std::vector<int> columns, table::FindLabelColumns(source, named));
  ASSIGN_OR_RETURN(table::LabelSets counted,
                   table::CountLabelSets(source, columns, progress.Part(0, 0.5)));
  if (std::ranges::count(counted.counts, 0) == counted.size()) {
    return absl::InvalidArgumentError("no row has any label; check the columns in `labels`");
  }
  ASSIGN_OR_RETURN(
      table::Interpretation read,
      table::InterpretWithLabels(source, columns, RoleOptionsOf(options), progress.Part(0.5, 1)));

  const auto sets = std::make_shared<const table::LabelSets>(std::move(counted));
  ClassCounts class_counts = {
      .label_reason = named.empty() ? LabelReason::kFormat : LabelReason::kRequested,
      .source = std::move(read.source),
      .roles = std::move(read.roles),
      .classes = {columns.front(), sets->names, sets->counts, sets->unlabelled},
      .label_sets = sets};
  ASSIGN_OR_RETURN(class_counts.added, RowsToAddToLabels(class_counts.classes, options, runtime));
  class_counts.find_members =
      [sets](const table::Block& block) -> absl::StatusOr<std::vector<std::vector<int32_t>>> {
    ASSIGN_OR_RETURN(const table::LabelMatrix matrix, sets->Of(block));
    std::vector<std::vector<int32_t>> members(sets->size());
    for (int32_t row = 0; row < matrix.rows(); ++row) {
      for (const int32_t label : matrix.Of(row)) members[label].push_back(row);
    }
    return members;
  };
  return class_counts;
}

}  // namespace

Sampler MlSmote() {
  return {.name = "mlsmote", .label_kind = LabelKind::kSet, .read_classes = ReadLabelBags};
}

}  // namespace ballast::resample
