#include "kernels/cpu/neighbors/block.h"

#include <algorithm>
#include <numeric>

#include "kernels/neighbors/stoppable.h"

namespace ballast::kernels::cpu {
namespace {

void FillTile(const Block& block, int64_t tile, double* values, double* box) {
  const Space& space = block.space;
  const int64_t first = tile * kTileRows;
  const int rows = block.TileSize(tile);
  block.selection.ForEachRow(first, first + rows, [&](int64_t position, const auto* row) {
    double* out = values + (position - first);
    for (int64_t column = 0; column < space.columns; ++column)
      out[column * kTileRows] = row[column];
    for (int64_t axis = 0; axis < space.filter_width() - space.columns; ++axis) {
      out[(space.columns + axis) * kTileRows] =
          CodeCoordinate(block.selection.Codes(position)[axis / kAxesPerCode], axis % kAxesPerCode,
                         space.code_penalty);
    }
  });
  for (int64_t column = 0; column < space.filter_width(); ++column) {
    double* begin = values + column * kTileRows;
    std::fill(begin + rows, begin + kTileRows, begin[rows - 1]);
    if (column >= space.columns) continue;
    const auto [low, high] = std::minmax_element(begin, begin + rows);
    box[2 * column] = *low;
    box[2 * column + 1] = *high;
  }
}

}  // namespace

absl::Status Block::Fill(ThreadPool& pool, const Progress& progress) {
  if (space.sparse) {
    sparse = selection.GatherSparse();
    for (int64_t row = 0; row < size(); ++row) {
      const double* values = sparse.values.data() + sparse.starts[row];
      squared_norms.push_back(std::inner_product(values, values + sparse.Size(row), values, 0.0));
    }
    return absl::OkStatus();
  }
  constexpr int64_t kTilesPerTask = 16;
  const int64_t tile_values = space.filter_width() * kTileRows;
  tiles.resize(tile_count() * tile_values);
  boxes.resize(tile_count() * 2 * space.columns);
  const auto fill = [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      FillTile(*this, tile, tiles.data() + tile * tile_values,
               boxes.data() + tile * 2 * space.columns);
    }
  };
  return ForRangesUntilStopped(pool, tile_count(), kTilesPerTask, progress, fill);
}

TileHeaps::TileHeaps(const Block& queries, int64_t tile, const BlockSearch& search)
    : queries_(queries), first_(tile * kTileRows), search_(search) {
  for (int query = 0; query < queries.TileSize(tile); ++query) {
    heaps_.insert(heaps_.end(), search.k, {search.Radius(first_ + query), kNoRow});
  }
}

void TileHeaps::Consider(int query, const Block& references, int64_t reference, double distance) {
  if (distance > Radius(query)) return;
  const int64_t row = references.selection.RowNumber(reference);
  if (row == queries_.selection.RowNumber(first_ + query)) return;
  distance = AddPenalties(distance, queries_.selection.Codes(first_ + query),
                          references.selection.Codes(reference), queries_.space.code_columns,
                          queries_.space.code_penalty);
  Offer(&heaps_[int64_t{query} * search_.k], search_.k, {distance, row});
}

void TileHeaps::Finish() {
  for (size_t at = 0; at < heaps_.size(); at += search_.k) {
    SortHeap(&heaps_[at], search_.k);
    search_.accept(first_ + at / search_.k, &heaps_[at]);
  }
}

}  // namespace ballast::kernels::cpu
