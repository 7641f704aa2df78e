#include "core/tune/splits.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/table/messages.h"

namespace ballast::tune {
namespace {

// Numbered from 0 without gaps. A row with no value is a group of its own.
absl::StatusOr<std::vector<int32_t>> GroupsOf(const table::Rows& rows, const std::string& name) {
  ASSIGN_OR_RETURN(const int column, table::FindColumn(rows.schema(), name, "group"));
  table::Vocabulary values;
  std::vector<int32_t> groups;
  for (const table::Block& block : rows.blocks()) {
    const absl::StatusOr<table::Cells> cells = table::Cells::Of(block.batch->column(column));
    RETURN_IF_ERROR(io::Within(absl::StrCat("group column ", Quoted(name)), cells.status()));
    for (const int32_t code : cells->codes) {
      groups.push_back(code == table::kMissing ? code : values.Add(cells->values[code]));
    }
  }
  int32_t next = values.size();
  for (int32_t& group : groups) group = group == table::kMissing ? next++ : group;
  return groups;
}

void WarnOfSmallClasses(const table::Classes& classes, int folds, Runtime& runtime) {
  std::vector<std::string> small;
  for (int c = 0; c < classes.size(); ++c) {
    if (classes.counts[c] < folds) small.push_back(classes.names[c]);
  }
  if (small.empty()) return;
  runtime.Warn(absl::StrCat(small.size() == 1 ? "class " : "classes ", table::ListOf(small),
                            small.size() == 1 ? " has" : " have", " fewer rows than the ", folds,
                            " folds, so some folds hold out none"));
}

// True for regression.
bool Varies(std::span<const int32_t> classes, std::span<const int32_t> rows) {
  return classes.empty() ||
         std::ranges::any_of(rows, [&](int32_t row) { return classes[row] != classes[rows[0]]; });
}

}  // namespace

absl::StatusOr<Splits> MakeSplits(const model::Examples& examples, const Options& options,
                                  Runtime& runtime) {
  const std::span<const int32_t> classes = examples.row_classes;
  std::vector<int32_t> rows(examples.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<int32_t> groups;
  if (!options.group.empty()) {
    ASSIGN_OR_RETURN(groups, GroupsOf(examples.rows, options.group));
  }
  Splits splits;
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    const uint64_t seed = options.train.seed + repeat;
    splits.repeats.push_back(groups.empty()
                                 ? svm::Folds(rows, classes, options.folds, seed)
                                 : svm::Folds::ByGroup(groups, classes, options.folds, seed));
  }
  const int folds = splits.repeats.front().count();
  const std::string units = table::Count(folds, groups.empty() ? "row" : "group");
  if (folds < 2) {
    return absl::InvalidArgumentError(
        absl::StrCat("the table has only ", units, ", so nothing can be held out"));
  }
  if (folds < options.folds) {
    runtime.Warn(absl::StrCat("the table has only ", units, ", so there are as many folds"));
  }
  WarnOfSmallClasses(examples.classes, folds, runtime);

  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    for (int fold = 0; fold < folds; ++fold) {
      const svm::Split split = splits.repeats[repeat][fold];
      if (!Varies(classes, split.training)) continue;
      splits.list.push_back({repeat, fold, Varies(classes, split.held_out)});
    }
  }
  const int64_t measured = std::ranges::count_if(splits.list, &Split::is_measured);
  if (measured == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "no fold has two classes both to train on and to hold out; the smaller classes need more ",
        groups.empty() ? "rows" : "groups", ", or use fewer --folds"));
  }
  if (const int all = folds * options.repeats; measured < all) {
    runtime.Warn(absl::StrCat("left out of the scores ", all - measured, " of the ", all,
                              " folds, with only one class to train on or to hold out"));
  }
  return splits;
}

}  // namespace ballast::tune
