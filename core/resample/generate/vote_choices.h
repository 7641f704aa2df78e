// When a new row's category is put to a vote of its neighbours, these are the choices.

#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/resample/generate/parent_cells.h"

namespace ballast::resample {

struct Choices {
  static constexpr int32_t kMissing = 0;

  // Returns the column's own values as choices, numbered from 1.
  static absl::StatusOr<std::shared_ptr<const Choices>> Of(const ParentCells& parents);

  int32_t count = 0;      // Every code is below this.
  Buffer<int32_t> codes;  // One for each parent.
};

// Two columns of two values each are linked if some pair of their values is in no parent, as in any
// two columns of one one-hot encoding. This gives all columns that links connect the same choices,
// which are their combinations, so that they elect the same parent. Null entries are skipped.
void JoinLinkedChoices(std::span<std::shared_ptr<const Choices>> columns);

}  // namespace ballast::resample
