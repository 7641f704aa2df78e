#include "kernels/opencl/neighbors/block.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/arithmetic.h"
#include "base/buffer.h"

namespace ballast::kernels::opencl {
namespace {

int64_t ValueCount(const Space& space, BlockSize size) {
  return space.sparse ? size.stored_values : RoundUp(size.rows, kTileRows) * DeviceWidth(space);
}

// A coordinate goes to the device as the sum of these two.
float HighPart(double coordinate) { return static_cast<float>(coordinate); }
float LowPart(double coordinate) { return static_cast<float>(coordinate - HighPart(coordinate)); }

// Writes one part of a tile's coordinates, and returns its number of rows.
template <float kPart(double)>
int64_t FillTile(const Block& block, int64_t tile, float* values) {
  const Space& space = block.space;
  const int64_t first = tile * kTileRows;
  const int64_t rows = std::min<int64_t>(kTileRows, block.selection.size() - first);
  std::fill_n(values, kTileRows * DeviceWidth(space), 0.0F);
  block.selection.ForEachRow(first, first + rows, [&](int64_t position, const auto* row) {
    for (int64_t column = 0; column < space.columns; ++column) {
      values[column * kTileRows + position - first] =
          kPart(FilterCoordinate(row[column], space.centre[column], space.scale, kFloatLimit));
    }
  });
  return rows;
}

absl::Status LoadDense(Queue& queue, Block& block, const Progress& progress) {
  const int64_t width = DeviceWidth(block.space);
  const int64_t tiles = CeilDiv(block.selection.size(), kTileRows);
  const int64_t tile_values = kTileRows * width;
  // Calls `fill(tile, values)` for each tile.
  const auto send = [&](const auto& fill) -> absl::StatusOr<DeviceBuffer> {
    RETURN_IF_ERROR(progress.Report(0));
    ASSIGN_OR_RETURN(DeviceBuffer to, queue.Allocate<float>(tiles * tile_values));
    const auto fill_all = [&](int64_t begin, int64_t end, void* items) {
      for (int64_t tile = begin; tile < end; ++tile)
        fill(tile, static_cast<float*>(items) + (tile - begin) * tile_values);
    };
    RETURN_IF_ERROR(queue.UploadItems(tiles, tile_values * sizeof(float), fill_all, to));
    return to;
  };
  Buffer<float> boxes(2 * tiles * width);
  ASSIGN_OR_RETURN(block.high, send([&](int64_t tile, float* values) {
                     const int64_t rows = FillTile<HighPart>(block, tile, values);
                     // One step outward from the high parts takes in the low ones.
                     for (int64_t column = tile * width; column < (tile + 1) * width;
                          ++column, values += kTileRows) {
                       const auto [lowest, highest] = std::ranges::minmax(std::span(values, rows));
                       boxes[2 * column] = std::nextafter(lowest, -INFINITY);
                       boxes[2 * column + 1] = std::nextafter(highest, INFINITY);
                     }
                   }));
  ASSIGN_OR_RETURN(block.low, send([&](int64_t tile, float* values) {
                     FillTile<LowPart>(block, tile, values);
                   }));
  ASSIGN_OR_RETURN(block.boxes, queue.Copy(boxes.data(), boxes.size()));
  return absl::OkStatus();
}

absl::Status LoadSparseBlock(Queue& queue, Block& block) {
  const SparseRows& rows = block.host_rows;
  const auto send = [&](float part(double)) {
    Buffer<float> values(rows.values.size());
    for (size_t at = 0; at < values.size(); ++at)
      values[at] = part(FilterCoordinate(rows.values[at], 0, block.space.scale, kFloatLimit));
    return queue.Copy(values.data(), values.size());
  };
  ASSIGN_OR_RETURN(block.starts, queue.Copy(rows.starts.data(), rows.starts.size()));
  ASSIGN_OR_RETURN(block.columns, queue.Copy(rows.columns.data(), rows.columns.size()));
  ASSIGN_OR_RETURN(block.high, send(HighPart));
  ASSIGN_OR_RETURN(block.low, send(LowPart));
  return absl::OkStatus();
}

}  // namespace

int64_t DeviceWidth(const Space& space) {
  if (space.columns > kMostNarrowColumns) return space.columns;
  return RoundUp(std::max<int64_t>(space.columns, 1), space.columns <= 32 ? 4 : 32);
}

int64_t Block::Bytes(const Space& space, BlockSize size) {
  const int64_t values = ValueCount(space, size);
  const int64_t index = space.sparse ? values * sizeof(int32_t) + (size.rows + 1) * sizeof(int64_t)
                                     : 2 * values / kTileRows * sizeof(float);
  return 2 * values * sizeof(float) + index + size.rows * space.code_columns * sizeof(int32_t);
}

int64_t Block::LargestBufferBytes(const Space& space, BlockSize size) {
  return sizeof(float) *
         std::max({ValueCount(space, size), size.rows * space.code_columns, 2 * (size.rows + 1)});
}

absl::StatusOr<std::unique_ptr<Block>> Block::Load(Queue& queue, const Space& space,
                                                   const Selection& selection,
                                                   const Progress& progress) {
  auto block = std::make_unique<Block>(space, selection);
  if (selection.points().values.sparse()) block->host_rows = selection.GatherSparse();
  const std::vector<int32_t> codes = selection.GatherCodes();
  ASSIGN_OR_RETURN(block->codes, queue.Copy(codes.data(), codes.size()));
  RETURN_IF_ERROR(space.sparse ? LoadSparseBlock(queue, *block)
                               : LoadDense(queue, *block, progress));
  return block;
}

double Block::Distance(int64_t position, const Block& other, int64_t other_position) const {
  double sum = 0;
  if (selection.points().values.sparse()) {
    sum = host_rows.Distance(position, other.host_rows, other_position, kInfinity);
  } else {
    selection.points().values.Visit([&](const auto* a) {
      other.selection.points().values.Visit([&](const auto* b) {
        const int64_t a_start = selection.Index(position) * space.columns;
        const int64_t b_start = other.selection.Index(other_position) * space.columns;
        for (int64_t column = 0; column < space.columns; ++column) {
          sum = AddSquare(sum, static_cast<double>(a[a_start + column]) - b[b_start + column]);
        }
      });
    });
  }
  return AddPenalties(sum, selection.Codes(position), other.selection.Codes(other_position),
                      space.code_columns, space.code_penalty);
}

}  // namespace ballast::kernels::opencl
