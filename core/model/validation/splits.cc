#include "core/model/validation/splits.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "absl/strings/str_cat.h"

namespace ballast::model {
namespace {

// True where there are no classes.
bool Varies(std::span<const int32_t> classes, std::span<const int32_t> rows) {
  return classes.empty() ||
         std::ranges::any_of(rows, [&](int32_t row) { return classes[row] != classes[rows[0]]; });
}

}  // namespace

absl::StatusOr<Splits> MakeSplits(const Examples& examples, const RowGroups& groups,
                                  const SplitOptions& options) {
  std::span<const int32_t> classes;
  if (svm::IsClassifier(options.type)) classes = examples.row_classes;
  std::vector<int32_t> rows(examples.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  Splits splits;
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    const uint64_t seed = options.seed + repeat;
    const svm::Folds& folds = splits.repeats.emplace_back(
        groups.of_row.empty() ? svm::Folds(rows, classes, options.folds, seed)
                              : svm::Folds::ByGroup(groups.of_row, classes, options.folds, seed));
    if (folds.count() < 2) {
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
