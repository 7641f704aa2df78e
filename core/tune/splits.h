// Dealing a table's rows into the folds of a search.

#pragma once

#include <vector>

#include "absl/status/statusor.h"

#include "core/model/examples.h"
#include "core/runtime/runtime.h"
#include "core/svm/folds.h"
#include "core/tune/options.h"

namespace ballast::tune {

// One fold of one repeat.
struct Split {
  int repeat = 0;
  int fold = 0;
  // False if it holds out only one class. Its scores then count for the threshold alone.
  bool is_measured = true;
};

struct Splits {
  svm::Split Rows(const Split& split) const { return repeats[split.repeat][split.fold]; }

  std::vector<svm::Folds> repeats;
  std::vector<Split> list;  // Without those that would train on only one class.
};

// Warns of a class with fewer rows than folds, of too few groups, and of folds with one class.
// InvalidArgument if no fold can be measured.
absl::StatusOr<Splits> MakeSplits(const model::Examples& examples, const Options& options,
                                  Runtime& runtime);

}  // namespace ballast::tune
