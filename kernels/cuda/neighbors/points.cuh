// Reading points, and measuring between them, on the device.

#pragma once

#include "kernels/cuda/neighbors/launch.h"

namespace ballast::kernels::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = ~0u;

struct Quad {
  double at[PointsView::kQuad];
};

__device__ __forceinline__ Quad LoadQuad(const PointsView& points, int row, int column) {
  const int64_t offset = int64_t{row} * points.stride + column;
  if (points.is_float64) {
    const auto* from =
        reinterpret_cast<const double2*>(static_cast<const double*>(points.values) + offset);
    const double2 first = __ldg(from);
    const double2 second = __ldg(from + 1);
    return {first.x, first.y, second.x, second.y};
  }
  const float4 all =
      __ldg(reinterpret_cast<const float4*>(static_cast<const float*>(points.values) + offset));
  return {all.x, all.y, all.z, all.w};
}

__device__ __forceinline__ double LoadValue(const PointsView& points, int row, int column) {
  const int64_t offset = int64_t{row} * points.stride + column;
  return points.is_float64 ? static_cast<const double*>(points.values)[offset]
                           : static_cast<const float*>(points.values)[offset];
}

__device__ __forceinline__ double2 LoadBox(const PointsView& points, int tile, int column) {
  return __ldg(points.boxes + int64_t{column} * points.tiles() + tile);
}

__device__ __forceinline__ Neighbor* HeapOf(const SearchView& search, int query) {
  return search.heaps + int64_t{query} * search.k;
}

// The tile that a group of queries visits as its `index`th. It may lie past the last.
__device__ __forceinline__ int TileAt(const SearchView& search, int query_group, int index) {
  const int group =
      GroupAtStep(search.homes[query_group], index / kGroupTiles, search.references.groups());
  return group * kGroupTiles + index % kGroupTiles;
}

// Completes a distance whose numeric columns sum to `sum`.
__device__ __forceinline__ double WithPenalties(const SearchView& search, int query, int reference,
                                                double sum) {
  const int codes = search.queries.code_columns;
  return AddPenalties(sum, search.queries.codes + int64_t{query} * codes,
                      search.references.codes + int64_t{reference} * codes, codes,
                      search.queries.code_penalty);
}

// No reference in the tile is nearer to the query than this.
__device__ __forceinline__ double DistanceToBox(const SearchView& search, int query, int tile) {
  double sum = 0;
  for (int column = 0; column < search.queries.columns; column += PointsView::kQuad) {
    const Quad values = LoadQuad(search.queries, query, column);
#pragma unroll
    for (int i = 0; i < PointsView::kQuad; ++i) {
      if (column + i >= search.queries.columns) break;
      const double2 box = LoadBox(search.references, tile, column + i);
      sum = AddSquare(sum, Gap(values.at[i], values.at[i], box.x, box.y));
    }
  }
  return sum;
}

}  // namespace ballast::kernels::cuda
