#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/runtime/runtime.h"
#include "core/svm/machine.h"
#include "core/table/classes.h"
#include "core/table/label_sets.h"
#include "core/table/rows.h"

namespace ballast::model {

// Holds the rows that training uses. They have a weight above 0 and, except in one-class training,
// a label.
struct Examples {
  // These three keep the classes' names and order, even of those that have no row.
  absl::StatusOr<Examples> Take(std::span<const int32_t> ascending, ThreadPool& pool) const;
  void Append(const Examples& more);
  void CountClasses();

  // Returns the number of labels of multi-label examples, and otherwise 0.
  int label_count() const { return label_sets.size(); }
  // Returns how many rows have each of those labels.
  std::vector<int64_t> CountLabels() const;

  table::Rows rows;
  // A classifier's classes are in the model's order. One-class training has OneClassLabels(), and
  // regression has none.
  table::Classes classes;
  // If true, the labels look like measurements, and were accepted only because of `lenient`.
  bool measurement_like = false;
  // This is empty for regression. In one-class training it may hold table::kMissing and
  // table::kUnseen.
  Buffer<int32_t> row_classes;
  // Multi-label examples have these two in place of classes. The first's counts are those of the
  // source. The second is row-major, and holds 1 where a row has a label.
  table::LabelSets label_sets;
  Buffer<uint8_t> row_labels;
  Buffer<double> targets;  // This is filled for regression.
  Buffer<double> weights;  // This is empty without a weight column.
  int64_t unlabelled = 0;  // This counts the rows that were left out because they have no label.
};

struct ExampleOptions {
  svm::Type type = svm::Type::kCSvc;
  std::optional<int> label;     // Only one-class and multi-label training lack this.
  table::LabelSets label_sets;  // Multi-label training has these.
  std::optional<int> weight;
  // If true, a classifier may have one class or very small ones, and its classes are in LIBSVM's
  // order.
  bool lenient = false;
  std::string positive;  // See ChoosePositive.
};

// Returns the rows to train on. It fails if no row is left, or if a classifier would have too few
// classes or too many.
absl::StatusOr<Examples> SelectExamples(table::Rows rows, const ExampleOptions& options,
                                        Runtime& runtime);

}  // namespace ballast::model
