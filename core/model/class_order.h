// These functions decide the order of a model's classes, which sets the sign of its decision
// values.

#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/table/classes.h"

namespace ballast::model {

// Returns the positive one of two classes, whatever their order. That is the class that `named`
// names, or else the smaller one. If the sizes are so close that other rows could reverse them, the
// names decide. It returns InvalidArgument if `named` is not a class, or if there are not exactly
// two classes.
absl::StatusOr<int32_t> ChoosePositive(const table::Classes& classes, std::string_view named);

// Puts the positive one of two classes first, and sorts any other number of them by name.
absl::Status OrderClasses(std::string_view positive, table::Classes& classes);

// Exchanges two classes.
void SwapClasses(table::Classes& classes);

// Keeps the order of first appearance, except that 1 comes before -1 if they are the only two.
void OrderClassesAsLibsvm(table::Classes& classes);

}  // namespace ballast::model
