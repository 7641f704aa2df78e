#include "core/model/examples.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/svm/machine.h"
#include "core/table/messages.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

void PutPositiveFirst(table::Classes& classes) {
  if (classes.size() != 2 || classes.names.Match("-1") != 0 || classes.names.Match("1") != 1)
    return;
  table::Vocabulary swapped;
  swapped.Add(classes.names[1]);
  swapped.Add(classes.names[0]);
  classes.names = std::move(swapped);
  std::swap(classes.counts[0], classes.counts[1]);
}

// Takes all the rows, fit for training or not.
absl::StatusOr<Examples> Label(table::Rows rows, int label, std::optional<int> weight,
                               ThreadPool& pool) {
  Examples examples = {.rows = std::move(rows)};
  ASSIGN_OR_RETURN(examples.classes, table::CountClasses(examples.rows, label, pool));
  PutPositiveFirst(examples.classes);
  ASSIGN_OR_RETURN(examples.row_classes, examples.classes.Of(examples.rows, pool));
  if (!weight) return examples;
  ASSIGN_OR_RETURN(examples.weights, table::ReadNumbers(examples.rows, *weight));
  for (int64_t i = 0; i < examples.rows.size(); ++i) {
    if (examples.weights[i] >= 0 || examples.row_classes[i] == table::kMissing) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        examples.rows.Locate(i, *weight),
        ": the weight is missing or negative; give 0 to leave the row out, or a positive number"));
  }
  return examples;
}

absl::Status CheckClassCount(const Examples& examples, bool weighted) {
  const table::Classes& classes = examples.classes;
  if (classes.size() >= 2 && classes.size() <= svm::kMaxClasses) return absl::OkStatus();
  std::string found = absl::StrCat(classes.size(), " classes");
  if (classes.size() == 1) found = absl::StrCat("only one class, ", Quoted(classes.names[0]));
  return absl::InvalidArgumentError(absl::StrCat(
      "the label column ", Quoted(examples.rows.schema().field(classes.column)->name()), " has ",
      found, weighted ? " among the rows of positive weight" : "",
      ", but training needs from 2 to ", svm::kMaxClasses,
      "; check the data, or choose another column with --label"));
}

}  // namespace

absl::StatusOr<Examples> SelectExamples(table::Rows rows, int label, std::optional<int> weight,
                                        Runtime& runtime) {
  ThreadPool& pool = runtime.pool();
  ASSIGN_OR_RETURN(Examples examples, Label(std::move(rows), label, weight, pool));
  const int64_t unlabelled = examples.classes.unlabelled;
  if (unlabelled > 0) {
    runtime.Warn(absl::StrCat("left out ", table::Count(unlabelled, "row"), " with no label"));
  }
  if (unlabelled > 0 || std::ranges::count(examples.weights, 0) > 0) {
    const auto is_used = [&](int64_t i) {
      return examples.row_classes[i] != table::kMissing && (!weight || examples.weights[i] > 0);
    };
    ASSIGN_OR_RETURN(table::Rows used, examples.rows.Filter(is_used, pool));
    ASSIGN_OR_RETURN(examples, Label(std::move(used), label, weight, pool));
  }
  RETURN_IF_ERROR(CheckClassCount(examples, weight.has_value()));
  return examples;
}

}  // namespace ballast::model
