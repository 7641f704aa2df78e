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
#include "core/table/rows.h"

namespace ballast::model {

// The rows that training uses: those with a weight above 0 and, unless for one class, a label.
struct Examples {
  // These three keep the classes' names and order, even of those that have no row.
  absl::StatusOr<Examples> Take(std::span<const int32_t> ascending, ThreadPool& pool) const;
  void Append(const Examples& more);
  void CountClasses();

  table::Rows rows;
  // A classifier's are in the model's order. One class has OneClassLabels(), and regression has
  // none.
  table::Classes classes;
  bool measurement_like = false;  // Whether they would be refused, but for leniency.
  // Empty for regression. For one class it may hold table::kMissing and table::kUnseen.
  Buffer<int32_t> row_classes;
  Buffer<double> targets;  // For regression.
  Buffer<double> weights;  // Empty without a weight column.
  int64_t unlabelled = 0;  // The rows that were left out because they have no label.
};

struct ExampleOptions {
  svm::Type type = svm::Type::kCSvc;
  std::optional<int> label;  // Only one class may lack it.
  std::optional<int> weight;
  // Whether a classifier may have one class, or very small ones, and has them in LIBSVM's order.
  bool lenient = false;
  std::string positive;  // As ChoosePositive takes it.
};

// Fails if no row is left, or if a classifier would have too few classes or too many.
absl::StatusOr<Examples> SelectExamples(table::Rows rows, const ExampleOptions& options,
                                        Runtime& runtime);

}  // namespace ballast::model
