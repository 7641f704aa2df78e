// Sparse rows, one query at a time.
//
// The query's magnitudes are scattered into a small hash table, keeping the largest where columns
// collide. One pass over a reference then bounds their product from above, and so their distance
// from below, with no branch. The bound's three sums each err by under 2^-22 of |a|^2 + |b|^2, for
// any row that 32-bit columns allow, which kNormShare covers. An overflow gives no rejection.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "base/status_macros.h"
#include "kernels/cpu/neighbors/tile_search.h"

namespace ballast::kernels::cpu {
namespace {

constexpr int kSlotBits = 14;
constexpr int64_t kReferencesPerCheck = 16384;
constexpr double kNormShare = 1 - 0x1p-19;

uint32_t Slot(int32_t column) {
  constexpr uint32_t kGoldenRatio = 0x9E3779B9;
  return static_cast<uint32_t>(column) * kGoldenRatio >> (32 - kSlotBits);
}

}  // namespace

absl::Status SearchSparseTile(const Block& queries, int64_t tile, const Block& references,
                              const Check& check, TileHeaps& heaps) {
  const SparseRows& a = queries.sparse;
  const SparseRows& b = references.sparse;
  std::vector<double> magnitudes(size_t{1} << kSlotBits);
  for (int query = 0; query < queries.TileSize(tile); ++query) {
    const int64_t i = tile * kTileRows + query;
    for (int64_t at = a.starts[i]; at < a.starts[i + 1]; ++at) {
      double& slot = magnitudes[Slot(a.columns[at])];
      slot = std::max(slot, std::abs(a.values[at]));
    }
    for (int64_t j = 0; j < references.size(); ++j) {
      if ((j + 1) % kReferencesPerCheck == 0) RETURN_IF_ERROR(check());
      double product = 0;
      for (int64_t at = b.starts[j]; at < b.starts[j + 1]; ++at) {
        product += magnitudes[Slot(b.columns[at])] * std::abs(b.values[at]);
      }
      const double norms = queries.squared_norms[i] + references.squared_norms[j];
      const double radius = heaps.Radius(query);
      if (norms < kInfinity && kNormShare * norms - 2 * product > radius + DBL_MIN) continue;
      heaps.Consider(query, references, j, a.Distance(i, b, j, radius));
    }
    for (int64_t at = a.starts[i]; at < a.starts[i + 1]; ++at) magnitudes[Slot(a.columns[at])] = 0;
  }
  return absl::OkStatus();
}

}  // namespace ballast::kernels::cpu
