// This deals a table's rows into folds.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/examples.h"
#include "core/model/validation/groups.h"
#include "core/svm/folds.h"

namespace ballast::model {

// Identifies one fold of one repeat.
struct FoldInfo {
  int repeat = 0;
  int fold = 0;
  // These two are false where a classifier has only one class to train on, or to hold out.
  bool trains_on_two = true;
  bool holds_out_two = true;
};

struct Splits {
  svm::Split Rows(const FoldInfo& split) const { return repeats[split.repeat][split.fold]; }

  std::vector<svm::Folds> repeats;
  std::vector<FoldInfo> list;
};

struct SplitOptions {
  svm::Type type = svm::Type::kCSvc;  // A classifier's folds are stratified.
  int folds = 5;                      // There are fewer if the table has fewer rows or groups.
  int repeats = 1;
  uint64_t seed = 0;
};

// Returns what the folds of a classifier are stratified by. That is each row's class, or else the
// rarest of its labels. The rows that have no label are one more stratum.
std::vector<int32_t> StrataOf(const Examples& examples);

// Deals the rows into folds, or cuts them in time if the groups have instants. It returns
// InvalidArgument if the table has only one row, group or instant.
absl::StatusOr<Splits> MakeSplits(const Examples& examples, const RowGroups& groups,
                                  const SplitOptions& options);

}  // namespace ballast::model
