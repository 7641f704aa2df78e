#include "core/table/rows.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/compute/api_vector.h"
#include "arrow/datum.h"
#include "arrow/record_batch.h"
#include "arrow/type_traits.h"
#include "arrow/util/byte_size.h"

#include "base/arithmetic.h"
#include "base/memory_tracker.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/source.h"

namespace ballast::table {
namespace {

// A slice counts for its own share of the buffers, where Arrow can tell it.
int64_t BufferBytes(const arrow::ArrayData& column) {
  // Arrow builds several arrays to answer, which takes longer than parsing a short column.
  if (arrow::is_primitive(column.type->id())) {
    return CeilDiv(column.length * (column.type->bit_width() + (column.buffers[0] != nullptr)), 8);
  }
  const arrow::Result<int64_t> share = arrow::util::ReferencedBufferSize(column);
  return share.ok() ? *share : arrow::util::TotalBufferSize(column);
}

}  // namespace

absl::StatusOr<Block> Block::Take(std::span<const int32_t> positions) const {
  if (std::ssize(positions) == size()) return *this;
  const arrow::Int32Array indices(positions.size(),
                                  arrow::Buffer::Wrap(positions.data(), positions.size()));
  ASSIGN_OR_RETURN(const arrow::Datum taken,
                   io::FromArrow(arrow::compute::Take(batch, indices.data())));
  Block block = {.batch = taken.record_batch(), .first_row = first_row};
  block.offsets.reserve(positions.size());
  for (const int32_t position : positions) block.offsets.push_back(RowNumber(position) - first_row);
  return block;
}

int64_t Block::size() const { return batch->num_rows(); }

int64_t Block::bytes() const {
  // Arrow's objects and padding for each column outweigh the cells of a few wide rows.
  constexpr int64_t kBytesPerColumn = 320;
  int64_t bytes = batch->num_columns() * kBytesPerColumn + offsets.size() * sizeof(int32_t);
  for (const auto& column : batch->column_data()) bytes += BufferBytes(*column);
  return bytes;
}

std::string Block::Locate(int64_t i, int column) const {
  return absl::StrCat("row ", RowNumber(i) + 1, ", column ", Quoted(batch->column_name(column)));
}

absl::StatusOr<Rows> Rows::Read(const io::Source& source,
                                const std::function<absl::Status(const Rows&)>& check,
                                const Progress& progress) {
  Rows rows(source.schema());
  RETURN_IF_ERROR(source.Scan({.progress = progress}, [&](const io::Batch& batch) {
    rows.Append({.batch = batch.data, .first_row = batch.first_row});
    return check ? check(rows) : absl::OkStatus();
  }));
  return rows;
}

void Rows::Append(Block block) {
  if (block.size() == 0) return;
  starts_.push_back(size() + block.size());
  bytes_ += block.bytes();
  blocks_.push_back(std::move(block));
}

absl::StatusOr<Rows> Rows::Filter(const std::function<bool(int64_t)>& keep,
                                  ThreadPool& pool) const {
  std::vector<Block> kept(blocks_.size());
  RETURN_IF_ERROR(pool.ForEach(blocks_.size(), [&](int64_t b) -> absl::Status {
    std::vector<int32_t> positions;
    for (int32_t i = 0; i < blocks_[b].size(); ++i) {
      if (keep(starts_[b] + i)) positions.push_back(i);
    }
    ASSIGN_OR_RETURN(kept[b], blocks_[b].Take(positions));
    return absl::OkStatus();
  }));
  Rows rows(schema_);
  for (Block& block : kept) rows.Append(std::move(block));
  return rows;
}

absl::Status Rows::CheckMemory(int64_t memory_limit, int64_t all_rows) const {
  if (bytes_ <= memory_limit) return absl::OkStatus();
  return MemoryLimitError(EstimateBytes(std::max(all_rows, size())), memory_limit,
                          absl::StrCat("the ", all_rows, " rows that it must hold"),
                          "use fewer rows");
}

int64_t Rows::BlockOf(int64_t i) const {
  return std::ranges::upper_bound(starts_, i) - starts_.begin() - 1;
}

int64_t Rows::RowNumber(int64_t i) const {
  const int64_t block = BlockOf(i);
  return blocks_[block].RowNumber(i - starts_[block]);
}

std::string Rows::Locate(int64_t i, int column) const {
  const int64_t block = BlockOf(i);
  return blocks_[block].Locate(i - starts_[block], column);
}

}  // namespace ballast::table
