#include "core/model/validation/splits.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "absl/strings/str_cat.h"

#include "core/model/row_labels.h"

namespace ballast::model {
namespace {

// True where there are no classes.
bool Varies(std::span<const int32_t> classes, std::span<const int32_t> rows) {
  return classes.empty() ||
         std::ranges::any_of(rows, [&](int32_t row) { return classes[row] != classes[rows[0]]; });
}

}  // namespace

std::vector<int32_t> StrataOf(const Examples& examples) {
  if (examples.label_count() > 0) return RarestLabels(examples.row_labels, examples.label_count());
  return {examples.row_classes.begin(), examples.row_classes.end()};
}

absl::StatusOr<Splits> MakeSplits(const Examples& examples, const RowGroups& groups,
                                  const SplitOptions& options) {
  std::span<const int32_t> classes;
  std::vector<int32_t> strata;
  if (svm::IsClassifier(options.type)) {
    classes = examples.row_classes;
    strata = StrataOf(examples);
  }
  std::vector<int32_t> rows(examples.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  const bool in_time = !groups.instants.empty();
  const auto deal = [&](uint64_t seed) {
    if (in_time) return svm::Folds::InTime(groups.instants, options.folds);
    return groups.of_row.empty() ? svm::Folds(rows, strata, options.folds, seed)
                                 : svm::Folds::ByGroup(groups.of_row, strata, options.folds, seed);
  };
  Splits splits;
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    const svm::Folds& folds = splits.repeats.emplace_back(deal(options.seed + repeat));
    if (folds.count() < (in_time ? 1 : 2)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the table has only 1 ", groups.unit(), ", so nothing can be held out"));
    }
    for (int fold = 0; fold < folds.count(); ++fold) {
      const svm::Split split = folds[fold];
      splits.list.push_back(
          {repeat, fold, Varies(classes, split.training), Varies(classes, split.held_out)});
    }
  }
  return splits;
}

}  // namespace ballast::model
