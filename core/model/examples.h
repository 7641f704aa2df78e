#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/runtime/runtime.h"
#include "core/table/classes.h"
#include "core/table/rows.h"

namespace ballast::model {

// The rows that training uses: those with a label and a weight above 0.
struct Examples {
  table::Rows rows;
  // From 2 to svm::kMaxClasses, in LIBSVM's order: by first appearance, but +1 before -1.
  table::Classes classes;
  Buffer<int32_t> row_classes;
  Buffer<double> weights;  // Empty without a weight column.
};

// Warns of the rows that it leaves out for want of a label.
absl::StatusOr<Examples> SelectExamples(table::Rows rows, int label, std::optional<int> weight,
                                        Runtime& runtime);

}  // namespace ballast::model
