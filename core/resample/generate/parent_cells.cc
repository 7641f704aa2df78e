#include "core/resample/generate/parent_cells.h"

#include <algorithm>

#include "arrow/array/array_primitive.h"
#include "arrow/array/concatenate.h"
#include "arrow/buffer.h"
#include "arrow/compute/api_vector.h"
#include "arrow/type_traits.h"
#include "arrow/util/byte_size.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"

namespace ballast::resample {
namespace {

absl::StatusOr<ArrayPtr> TakeRows(const arrow::Array& cells, std::span<const int32_t> rows) {
  const arrow::Int32Array indices(rows.size(), arrow::Buffer::Wrap(rows.data(), rows.size()));
  return io::FromArrow(
      arrow::compute::Take(cells, indices, arrow::compute::TakeOptions::NoBoundsCheck()));
}

// What a block counts toward the size of its piece.
int64_t BytesWithOffsets(const arrow::Array& block) {
  if (arrow::is_fixed_width(block.type_id())) return 0;
  return arrow::util::ReferencedBufferSize(block).ValueOr(arrow::util::TotalBufferSize(block));
}

}  // namespace

absl::StatusOr<ParentCells> ParentCells::Join(const arrow::ArrayVector& blocks,
                                              int64_t max_piece_bytes) {
  ParentCells cells;
  for (auto first = blocks.begin(), end = first; first != blocks.end(); first = end) {
    int64_t bytes = BytesWithOffsets(**end++);
    for (; end != blocks.end(); ++end) {
      bytes += BytesWithOffsets(**end);
      if (bytes > max_piece_bytes) break;
    }
    ASSIGN_OR_RETURN(cells.pieces_.emplace_back(),
                     io::FromArrow(arrow::Concatenate(arrow::ArrayVector(first, end))));
    cells.starts_.push_back(cells.size() + cells.pieces_.back()->length());
  }
  return cells;
}

const std::shared_ptr<arrow::DataType>& ParentCells::type() const { return pieces_[0]->type(); }

int64_t ParentCells::bytes() const {
  int64_t bytes = 0;
  for (const ArrayPtr& piece : pieces_) bytes += arrow::util::TotalBufferSize(*piece);
  return bytes;
}

ParentCells::Place ParentCells::Locate(int32_t parent) const {
  const int32_t piece = std::ranges::upper_bound(starts_, parent) - starts_.begin() - 1;
  return {.piece = piece, .row = static_cast<int32_t>(parent - starts_[piece])};
}

absl::StatusOr<ArrayPtr> ParentCells::Take(std::span<const int32_t> parents) const {
  if (pieces_.size() == 1) return TakeRows(*pieces_[0], parents);

  // Gathers the cells piece by piece, then puts them in order.
  std::vector<std::vector<size_t>> askers(pieces_.size());
  for (size_t i = 0; i < parents.size(); ++i) askers[Locate(parents[i]).piece].push_back(i);
  arrow::ArrayVector gathered(pieces_.size());
  std::vector<int32_t> order(parents.size());
  int32_t next = 0;
  for (size_t piece = 0; piece < pieces_.size(); ++piece) {
    std::vector<int32_t> rows;
    for (const size_t i : askers[piece]) {
      rows.push_back(parents[i] - starts_[piece]);
      order[i] = next++;
    }
    ASSIGN_OR_RETURN(gathered[piece], TakeRows(*pieces_[piece], rows));
  }
  ASSIGN_OR_RETURN(const ArrayPtr joined, io::FromArrow(arrow::Concatenate(gathered)));
  return TakeRows(*joined, order);
}

}  // namespace ballast::resample
