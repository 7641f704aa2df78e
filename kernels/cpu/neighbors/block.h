#pragma once

#include <cstdint>
#include <vector>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/neighbors/ops.h"

namespace ballast::kernels::cpu {

// Points laid out for the CPU's kernels.
struct Block final : PointBlock {
  Block(const Space& space, const Selection& selection) : space(space), selection(selection) {}

  // The first call.
  absl::Status Fill(ThreadPool& pool, const Progress& progress);

  int64_t size() const { return selection.size(); }
  int64_t tile_count() const { return CeilDiv(size(), kTileRows); }
  int TileSize(int64_t tile) const {
    return std::min<int64_t>(kTileRows, size() - tile * kTileRows);
  }

  // Dense only: filter_width() x kTileRows. The last tile is filled up with copies of its last row.
  const double* Tile(int64_t tile) const {
    return tiles.data() + tile * space.filter_width() * kTileRows;
  }
  // Dense only: each column's lowest and highest value in the tile.
  const double* Box(int64_t tile) const { return boxes.data() + tile * 2 * space.columns; }

  const Space& space;
  const Selection selection;
  Buffer<double> tiles;
  Buffer<double> boxes;
  SparseRows sparse;
  std::vector<double> squared_norms;  // Sparse only.
};

// The heaps of one tile of queries.
class TileHeaps {
 public:
  TileHeaps(const Block& queries, int64_t tile, const BlockSearch& search);

  double Radius(int query) const { return heaps_[int64_t{query} * search_.k].distance; }
  // Offers a reference whose numeric columns are `distance` from the query's.
  void Consider(int query, const Block& references, int64_t reference, double distance);
  // Hands the results over.
  void Finish();

 private:
  const Block& queries_;
  const int64_t first_;
  const BlockSearch& search_;
  std::vector<Neighbor> heaps_;
};

}  // namespace ballast::kernels::cpu
