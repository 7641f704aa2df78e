#include "kernels/opencl/neighbors/block.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "kernels/neighbors/stoppable.h"

namespace ballast::kernels::opencl {
namespace {

int64_t ValueCount(const Space& space, BlockSize size) {
  return space.sparse ? size.stored_values : RoundUp(size.rows, kTileRows) * DeviceWidth(space);
}

// Coordinates on their way to the device.
struct SplitValues {
  explicit SplitValues(int64_t count) : high(count), low(count) {}

  void Set(int64_t at, double coordinate) {
    high[at] = static_cast<float>(coordinate);
    low[at] = static_cast<float>(coordinate - high[at]);
  }

  absl::Status Send(Queue& queue, Block& block) const {
    ASSIGN_OR_RETURN(block.high, queue.Copy(high.data(), high.size()));
    ASSIGN_OR_RETURN(block.low, queue.Copy(low.data(), low.size()));
    return absl::OkStatus();
  }

  Buffer<float> high;
  Buffer<float> low;
};

void FillTile(const Block& block, int64_t tile, SplitValues& values, Buffer<float>& boxes) {
  const Space& space = block.space;
  const int64_t width = DeviceWidth(space);
  const int64_t first = tile * kTileRows;
  const int64_t rows = std::min<int64_t>(kTileRows, block.selection.size() - first);
  std::fill_n(&values.high[first * width], kTileRows * width, 0.0F);
  std::fill_n(&values.low[first * width], kTileRows * width, 0.0F);
  block.selection.ForEachRow(first, first + rows, [&](int64_t position, const auto* row) {
    for (int64_t column = 0; column < space.columns; ++column) {
      values.Set(first * width + column * kTileRows + position - first,
                 FilterCoordinate(row[column], space.centre[column], space.scale, kFloatLimit));
    }
  });
  // One step outward from the high parts takes in the low ones.
  for (int64_t column = tile * width; column < (tile + 1) * width; ++column) {
    const float* begin = &values.high[column * kTileRows];
    const auto [lowest, highest] = std::minmax_element(begin, begin + rows);
    boxes[2 * column] = std::nextafter(*lowest, -INFINITY);
    boxes[2 * column + 1] = std::nextafter(*highest, INFINITY);
  }
}

absl::Status LoadDense(Queue& queue, Block& block, const Progress& progress) {
  constexpr int64_t kTilesPerTask = 16;
  const int64_t count = ValueCount(block.space, {.rows = block.selection.size()});
  SplitValues values(count);
  Buffer<float> boxes(2 * count / kTileRows);
  const auto fill = [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) FillTile(block, tile, values, boxes);
  };
  const int64_t tiles = CeilDiv(block.selection.size(), kTileRows);
  RETURN_IF_ERROR(ForRangesUntilStopped(queue.pool(), tiles, kTilesPerTask, progress, fill));
  ASSIGN_OR_RETURN(block.boxes, queue.Copy(boxes.data(), boxes.size()));
  return values.Send(queue, block);
}

absl::Status LoadSparseBlock(Queue& queue, Block& block) {
  const SparseRows& rows = block.host_rows;
  SplitValues values(rows.values.size());
  for (size_t at = 0; at < rows.values.size(); ++at) {
    values.Set(at, FilterCoordinate(rows.values[at], 0, block.space.scale, kFloatLimit));
  }
  ASSIGN_OR_RETURN(block.starts, queue.Copy(rows.starts.data(), rows.starts.size()));
  ASSIGN_OR_RETURN(block.columns, queue.Copy(rows.columns.data(), rows.columns.size()));
  return values.Send(queue, block);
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
