#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace ballast::resample {

using ArrayPtr = std::shared_ptr<arrow::Array>;

// One column of the parents. Text and lists have 32-bit offsets, so a large column of them is held
// in several arrays. Any other is one array.
class ParentCells {
 public:
  // No offset overflows within this size, even if each element is one bit.
  static constexpr int64_t kMaxPieceBytes = std::numeric_limits<int32_t>::max() / 8;

  // Joins the blocks into pieces. There must be at least one block, and none is divided.
  static absl::StatusOr<ParentCells> Join(const arrow::ArrayVector& blocks,
                                          int64_t max_piece_bytes = kMaxPieceBytes);

  const std::shared_ptr<arrow::DataType>& type() const;
  const arrow::ArrayVector& pieces() const { return pieces_; }
  int64_t size() const { return starts_.back(); }
  int64_t bytes() const;

  struct Place {
    int32_t piece = 0;
    int32_t row = 0;
  };
  Place Locate(int32_t parent) const;

  // Returns the cells of these parents, in this order.
  absl::StatusOr<ArrayPtr> Take(std::span<const int32_t> parents) const;

 private:
  ParentCells() = default;

  arrow::ArrayVector pieces_;
  std::vector<int64_t> starts_ = {0};
};

}  // namespace ballast::resample
