#include "core/model/train/examples.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/model/class_order.h"
#include "core/model/model.h"
#include "core/model/row_labels.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

// table::CountClasses, for values that are classes however they look.
absl::StatusOr<table::Classes> CountAnyClasses(const table::Rows& rows, int label) {
  table::Classes classes = {.column = label};
  for (const table::Block& block : rows.blocks()) {
    ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(block.batch->column(label)));
    for (const int32_t code : cells.codes) {
      if (code == table::kMissing) continue;
      const int32_t index = classes.names.Add(cells.values[code]);
      classes.counts.resize(classes.size());
      ++classes.counts[index];
    }
  }
  return classes;
}

absl::Status ReadLabels(const ExampleOptions& options, ThreadPool& pool, Examples& examples) {
  const table::Rows& rows = examples.rows;
  if (options.type == svm::Type::kOneClass) examples.classes.names = OneClassLabels();
  if (options.label_sets.size() > 0) {
    examples.label_sets = options.label_sets;
    ASSIGN_OR_RETURN(RowLabels read, ReadRowLabels(options.label_sets, rows, pool));
    examples.row_labels = std::move(read.labels);
    examples.row_classes = std::move(read.presence);  // SelectExamples clears them.
    return absl::OkStatus();
  }
  if (!options.label) {
    examples.row_classes.assign(rows.size(), table::kMissing);
    return absl::OkStatus();
  }
  examples.classes.column = *options.label;
  if (svm::IsRegressor(options.type)) {
    absl::StatusOr<Buffer<double>> targets = table::ReadNumbers(rows, *options.label);
    RETURN_IF_ERROR(io::Within("regression needs numbers as labels", targets.status()));
    examples.targets = *std::move(targets);
    return absl::OkStatus();
  }
  if (svm::IsClassifier(options.type)) {
    absl::StatusOr<table::Classes> classes = table::CountClasses(rows, *options.label, pool);
    if (absl::IsInvalidArgument(classes.status()) && options.lenient) {
      classes = CountAnyClasses(rows, *options.label);
      examples.measurement_like = true;
    } else if (absl::IsInvalidArgument(classes.status())) {
      return absl::InvalidArgumentError(absl::StrCat(
          classes.status().message(), ". To estimate numbers, use `type=epsilon-svr`"));
    }
    ASSIGN_OR_RETURN(examples.classes, std::move(classes));
    if (options.lenient && options.positive.empty()) {
      OrderClassesAsLibsvm(examples.classes);
    } else {
      RETURN_IF_ERROR(OrderClasses(options.positive, examples.classes));
    }
  }
  ASSIGN_OR_RETURN(examples.row_classes, examples.classes.Of(rows, pool));
  return absl::OkStatus();
}

bool LacksLabel(const Examples& examples, svm::Type type, int64_t row) {
  if (svm::IsRegressor(type)) return std::isnan(examples.targets[row]);
  return svm::IsClassifier(type) && examples.row_classes[row] == table::kMissing;
}

// Takes all the rows, fit for training or not.
absl::StatusOr<Examples> Label(table::Rows rows, const ExampleOptions& options, ThreadPool& pool) {
  Examples examples = {.rows = std::move(rows)};
  RETURN_IF_ERROR(ReadLabels(options, pool, examples));
  if (!options.weight) return examples;
  ASSIGN_OR_RETURN(examples.weights, table::ReadNumbers(examples.rows, *options.weight));
  for (int64_t i = 0; i < examples.rows.size(); ++i) {
    if (examples.weights[i] >= 0 || LacksLabel(examples, options.type, i)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        examples.rows.Locate(i, *options.weight),
        ": the weight is missing or negative; give 0 to leave the row out, or a positive number"));
  }
  return examples;
}

absl::Status CheckLabelsVary(const Examples& examples) {
  const std::vector<int64_t> counts = examples.CountLabels();
  for (int label = 0; label < examples.label_count(); ++label) {
    if (counts[label] > 0 && counts[label] < examples.rows.size()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        counts[label] == 0 ? "no row" : "every row", " has the label ",
        Quoted(examples.label_sets.names[label]), ", so it cannot be learned; ",
        examples.label_sets.is_list ? "take it out of the lists"
                                    : "list its column in `carry`, and not in `labels`"));
  }
  return absl::OkStatus();
}

absl::Status CheckClassCount(const Examples& examples, const ExampleOptions& options,
                             Runtime& runtime) {
  const table::Classes& classes = examples.classes;
  if (classes.size() >= 2 && classes.size() <= svm::kMaxClasses) return absl::OkStatus();
  std::string found = absl::StrCat(classes.size(), " classes");
  if (classes.size() == 1) found = absl::StrCat("only one class, ", Quoted(classes.names[0]));
  found = absl::StrCat("the label column ",
                       Quoted(examples.rows.schema().field(classes.column)->name()), " has ", found,
                       options.weight ? " among the rows of positive weight" : "");
  if (classes.size() == 1 && options.lenient) {
    runtime.Warn(found + ", which the model will always predict");
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(found, ", but training needs from 2 to ", svm::kMaxClasses,
                   "; check the data, or choose another column with `label`"));
}

}  // namespace

absl::StatusOr<Examples> Examples::Take(std::span<const int32_t> ascending,
                                        ThreadPool& pool) const {
  std::vector<bool> wanted(rows.size());
  for (const int32_t row : ascending) wanted[row] = true;
  ASSIGN_OR_RETURN(table::Rows kept,
                   rows.Filter([&](int64_t i) -> bool { return wanted[i]; }, pool));
  Examples taken = {.rows = std::move(kept), .classes = classes, .label_sets = label_sets};
  for (const int64_t row : ascending) {
    const auto labels = std::span(row_labels).subspan(row * label_count(), label_count());
    taken.row_labels.insert(taken.row_labels.end(), labels.begin(), labels.end());
    if (!row_classes.empty()) taken.row_classes.push_back(row_classes[row]);
    if (!targets.empty()) taken.targets.push_back(targets[row]);
    if (!weights.empty()) taken.weights.push_back(weights[row]);
  }
  taken.CountClasses();
  return taken;
}

void Examples::Append(const Examples& more) {
  for (const table::Block& block : more.rows.blocks()) rows.Append(block);
  row_classes.insert(row_classes.end(), more.row_classes.begin(), more.row_classes.end());
  row_labels.insert(row_labels.end(), more.row_labels.begin(), more.row_labels.end());
  targets.insert(targets.end(), more.targets.begin(), more.targets.end());
  weights.insert(weights.end(), more.weights.begin(), more.weights.end());
  CountClasses();
}

std::vector<int64_t> Examples::CountLabels() const {
  return CountRowLabels(row_labels, label_count());
}

void Examples::CountClasses() {
  classes.counts.assign(classes.size(), 0);
  for (const int32_t c : row_classes) {
    if (c >= 0) ++classes.counts[c];
  }
}

absl::StatusOr<Examples> SelectExamples(table::Rows rows, const ExampleOptions& options,
                                        Runtime& runtime) {
  ThreadPool& pool = runtime.pool();
  ASSIGN_OR_RETURN(Examples examples, Label(std::move(rows), options, pool));
  int64_t unlabelled = 0;
  for (int64_t i = 0; i < examples.rows.size(); ++i) {
    unlabelled += LacksLabel(examples, options.type, i);
  }
  if (unlabelled > 0 || std::ranges::count(examples.weights, 0) > 0) {
    const auto is_used = [&](int64_t i) {
      return !LacksLabel(examples, options.type, i) && (!options.weight || examples.weights[i] > 0);
    };
    ASSIGN_OR_RETURN(table::Rows used, examples.rows.Filter(is_used, pool));
    ASSIGN_OR_RETURN(examples, Label(std::move(used), options, pool));
  }
  examples.unlabelled = unlabelled;
  if (examples.label_count() > 0) {
    examples.row_classes.clear();
    if (!options.lenient && examples.rows.size() > 0) RETURN_IF_ERROR(CheckLabelsVary(examples));
  } else if (svm::IsClassifier(options.type)) {
    RETURN_IF_ERROR(CheckClassCount(examples, options, runtime));
    if (examples.measurement_like) {
      runtime.Warn(
          absl::StrCat("the ", examples.classes.size(), " labels in ", examples.rows.size(),
                       " rows are treated as classes; if they are measurements, use regression"));
    }
  }
  if (examples.rows.size() > 0) return examples;
  return absl::InvalidArgumentError(
      "no row is left to train on: each lacks a label or has a weight of 0");
}

}  // namespace ballast::model
