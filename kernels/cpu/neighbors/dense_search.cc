// Dense rows, one tile of queries against the tiles of references, nearest first.
//
// A tile whose bounding box is beyond every query's radius is skipped. Any other is narrowed to
// float32 around one of the queries, so that a large offset costs no precision, and filtered by the
// norm expansion under the error bound in geometry.h. Tiles are column-major: a vector holds one
// column of several references, and kQueries x 2 vectors of products stay in registers. Pairs that
// the filter cannot reject are ranked by the definition.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/status_macros.h"
#include "kernels/cpu/neighbors/tile_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/neighbors/dense_search.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ballast::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kQueries = 4;
constexpr int kMostLanes = 16;
constexpr int64_t kTermsPerCheck = int64_t{1} << 28;
using Floats = hn::CappedTag<float, kMostLanes>;
using Vector = hn::Vec<Floats>;

// A tile in the filter's coordinates.
struct NarrowTile {
  explicit NarrowTile(int64_t width) : values(width * kTileRows) {}

  Buffer<float> values;
  alignas(64) std::array<float, kTileRows> half_norms;  // Already shrunk by the error bound.
};

// `origin` is a row of some tile.
void Narrow(const Space& space, const double* tile, const double* origin, NarrowTile& narrow) {
  const hn::CappedTag<double, kMostLanes> doubles;
  const hn::Rebind<float, decltype(doubles)> floats;
  const auto scale = hn::Set(doubles, space.scale);
  const auto limit = hn::Set(doubles, kFloatLimit);
  const auto share = hn::Set(floats, FloatNormShare(space.filter_width()) / 2);
  const int64_t end = space.filter_width() * kTileRows;
  float* out = narrow.values.data();
  for (size_t row = 0; row < kTileRows; row += hn::Lanes(doubles)) {
    auto norm = hn::Zero(floats);
    for (int64_t column = 0; column < end; column += kTileRows) {
      const auto offset =
          hn::Sub(hn::Load(doubles, tile + column + row), hn::Set(doubles, origin[column]));
      const auto value =
          hn::DemoteTo(floats, hn::Clamp(hn::Mul(offset, scale), hn::Neg(limit), limit));
      hn::Store(value, floats, out + column + row);
      norm = hn::MulAdd(value, value, norm);
    }
    hn::Store(hn::Mul(norm, share), floats, &narrow.half_norms[row]);
  }
}

class TileSearch {
 public:
  TileSearch(const Block& queries, int64_t tile, const Block& references, TileHeaps& heaps)
      : space_(queries.space),
        references_(references),
        heaps_(heaps),
        size_(queries.TileSize(tile)),
        values_(queries.Tile(tile)),
        box_(queries.Box(tile)),
        origin_(values_ + size_ / 2),
        narrow_queries_(space_.filter_width()),
        narrow_references_(space_.filter_width()) {
    Narrow(space_, values_, origin_, narrow_queries_);
    limits_.fill(-INFINITY);
    for (int query = 0; query < size_; ++query) UpdateLimit(query);
    UpdateWidestRadius();
  }

  void Visit(int64_t tile) {
    if (IsOutOfReach(references_.Box(tile))) return;
    Narrow(space_, references_.Tile(tile), origin_, narrow_references_);
    const int step = 2 * hn::Lanes(Floats());
    bool ranked = false;
    for (int reference = 0; reference < references_.TileSize(tile); reference += step) {
      for (int query = 0; query < size_; query += kQueries)
        ranked |= Filter(query, tile, reference);
    }
    if (ranked) UpdateWidestRadius();
  }

 private:
  bool IsOutOfReach(const double* box) const {
    const auto gap = [&](int64_t column) {
      return Gap(box_[2 * column], box_[2 * column + 1], box[2 * column], box[2 * column + 1]);
    };
    if (space_.columns > 0 && AddSquare(0, gap(space_.widest_column)) > widest_radius_) return true;
    double sum = 0;
    for (int64_t column = 0; column < space_.columns; ++column) sum = AddSquare(sum, gap(column));
    return sum > widest_radius_;
  }

  // A reference may be a neighbour only if half_norm - product <= limit.
  void UpdateLimit(int query) {
    const double radius = FilterRadius(heaps_.Radius(query), space_.scale);
    const double limit = (radius * radius + kFloatFloor) / 2 - narrow_queries_.half_norms[query];
    limits_[query] = limit < FLT_MAX ? static_cast<float>(limit) : INFINITY;
  }

  void UpdateWidestRadius() {
    widest_radius_ = 0;
    for (int query = 0; query < size_; ++query) {
      widest_radius_ = std::max(widest_radius_, heaps_.Radius(query));
    }
  }

  // Filters kQueries queries against two vectors of references. Returns whether any pair passed.
  HWY_INLINE bool Filter(int query, int64_t tile, int reference) {
    const Floats floats;
    const int lanes = hn::Lanes(floats);
    const float* a = narrow_queries_.values.data() + query;
    const float* b = narrow_references_.values.data() + reference;
    Vector left0 = hn::Load(floats, &narrow_references_.half_norms[reference]);
    Vector right0 = hn::Load(floats, &narrow_references_.half_norms[reference + lanes]);
    Vector left1 = left0, left2 = left0, left3 = left0;
    Vector right1 = right0, right2 = right0, right3 = right0;
    for (int64_t column = space_.filter_width(); column > 0; --column) {
      const Vector left = hn::Load(floats, b);
      const Vector right = hn::Load(floats, b + lanes);
      const auto subtract_product = [&](float value, Vector& left_sum, Vector& right_sum) HWY_ATTR {
        left_sum = hn::NegMulAdd(hn::Set(floats, value), left, left_sum);
        right_sum = hn::NegMulAdd(hn::Set(floats, value), right, right_sum);
      };
      subtract_product(a[0], left0, right0);
      subtract_product(a[1], left1, right1);
      subtract_product(a[2], left2, right2);
      subtract_product(a[3], left3, right3);
      a += kTileRows;
      b += kTileRows;
    }

    const auto passes = [&](int i, Vector left, Vector right) HWY_ATTR {
      return hn::Le(hn::Min(left, right), hn::Set(floats, limits_[query + i]));
    };
    if (HWY_LIKELY(hn::AllFalse(
            floats, hn::Or(hn::Or(passes(0, left0, right0), passes(1, left1, right1)),
                           hn::Or(passes(2, left2, right2), passes(3, left3, right3)))))) {
      return false;
    }
    alignas(64) float scores[kQueries][2 * kMostLanes];
    const auto keep = [&](int i, Vector left, Vector right) HWY_ATTR {
      hn::Store(left, floats, scores[i]);
      hn::Store(right, floats, scores[i] + lanes);
    };
    keep(0, left0, right0);
    keep(1, left1, right1);
    keep(2, left2, right2);
    keep(3, left3, right3);
    for (int i = 0; i < kQueries; ++i) Rank(query + i, tile, reference, scores[i]);
    return true;
  }

  HWY_NOINLINE void Rank(int query, int64_t tile, int first, const float* scores) {
    const int end = std::min<int>(first + 2 * hn::Lanes(Floats()), references_.TileSize(tile));
    const double* others = references_.Tile(tile);
    for (int reference = first; reference < end; ++reference) {
      if (scores[reference - first] > limits_[query]) continue;
      double distance = 0;
      for (int64_t at = 0; at < space_.columns * kTileRows; at += kTileRows) {
        distance = AddSquare(distance, values_[at + query] - others[at + reference]);
      }
      heaps_.Consider(query, references_, tile * kTileRows + reference, distance);
      UpdateLimit(query);
    }
  }

  const Space& space_;
  const Block& references_;
  TileHeaps& heaps_;
  const int size_;
  const double* const values_;
  const double* const box_;
  const double* const origin_;
  NarrowTile narrow_queries_;
  NarrowTile narrow_references_;
  std::array<float, kTileRows> limits_;
  double widest_radius_ = 0;
};

}  // namespace

absl::Status SearchTile(const Block& queries, int64_t tile, const Block& references, int home,
                        const Check& check, TileHeaps& heaps) {
  TileSearch search(queries, tile, references, heaps);
  const int groups = CeilDiv(references.size(), kGroupRows);
  const int steps_per_check =
      CeilDiv(kTermsPerCheck, (queries.space.filter_width() + 1) * kTileRows * kGroupRows);
  for (int step = 0; step < groups; ++step) {
    if ((step + 1) % steps_per_check == 0) RETURN_IF_ERROR(check());
    const int64_t first = int64_t{GroupAtStep(home, step, groups)} * kGroupTiles;
    for (int i = 0; i < kGroupTiles; ++i) {
      const int64_t other =
          first + (tile + i) % kGroupTiles;  // A self-join starts on its own tile.
      if (other < references.tile_count()) search.Visit(other);
    }
  }
  return absl::OkStatus();
}

}  // namespace ballast::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ballast::kernels::cpu {

HWY_EXPORT(SearchTile);

absl::Status SearchDenseTile(const Block& queries, int64_t tile, const Block& references, int home,
                             const Check& check, TileHeaps& heaps) {
  return HWY_DYNAMIC_DISPATCH(SearchTile)(queries, tile, references, home, check, heaps);
}

}  // namespace ballast::kernels::cpu
#endif
