#include "kernels/neighbors/few_points.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "kernels/neighbors/definition.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/neighbors/few_points.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ballast::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kLanes = FewPoints::kLanes;
constexpr int kRowsAtOnce = 4;  // Each sum waits for its last term, so several rows take turns.
using Tag = hn::CappedTag<double, kLanes>;
using Sums = std::array<hn::Vec<Tag>, kRowsAtOnce>;

// This is AddSquare in each lane.
HWY_INLINE hn::Vec<Tag> AddSquares(hn::Vec<Tag> sums, hn::Vec<Tag> differences) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(differences, differences, sums);
#else
  for (size_t lane = 0; lane < hn::Lanes(Tag()); ++lane) {
    const double sum = AddSquare(hn::ExtractLane(sums, lane), hn::ExtractLane(differences, lane));
    sums = hn::InsertLane(sums, lane, sum);
  }
  return sums;
#endif
}

// Returns the numeric parts of the distances from the rows to a vector of references from `first`
// on. A lane beyond the last reference has infinity.
HWY_INLINE Sums Measure(const FewPoints::Layout& few, int64_t first, const double* rows,
                        int64_t columns) {
  const Tag d;
  const double* references = few.values.data() + first / kLanes * kLanes * columns + first % kLanes;
  Sums sums;
  sums.fill(hn::IfThenZeroElse(hn::FirstN(d, few.size - first), hn::Inf(d)));
  for (int64_t column = 0; column < columns; ++column) {
    const auto values = hn::LoadU(d, references + column * kLanes);
#pragma GCC unroll 4
    for (int r = 0; r < kRowsAtOnce; ++r) {
      sums[r] = AddSquares(sums[r], hn::Sub(hn::Set(d, rows[r * columns + column]), values));
    }
  }
  return sums;
}

HWY_INLINE hn::Vec<Tag> WithPenalties(const FewPoints::Layout& few, int64_t first,
                                      const Points& queries, int64_t query, hn::Vec<Tag> sums) {
  const int codes = queries.code_columns;
  if (codes == 0) return sums;
  std::array<double, kLanes> each;
  hn::StoreU(sums, Tag(), each.data());
  for (int64_t i = 0; i < std::min<int64_t>(hn::Lanes(Tag()), few.size - first); ++i) {
    each[i] = AddPenalties(each[i], queries.codes + query * codes, few.codes + (first + i) * codes,
                           codes, few.code_penalty);
  }
  return hn::LoadU(Tag(), each.data());
}

template <typename T>
void FindNearestIn(const FewPoints::Layout& few, const Points& queries,
                   std::span<const int32_t> chosen, std::span<FewPoints::Nearest> found) {
  constexpr size_t kRowsAhead = 12;
  const Tag d;
  const int64_t columns = queries.values.columns;
  const T* values = static_cast<const T*>(queries.values.values);
  std::vector<double> rows(kRowsAtOnce * columns);
  for (size_t row = 0; row < chosen.size(); row += kRowsAtOnce) {
    const int64_t count = std::min<int64_t>(kRowsAtOnce, chosen.size() - row);
    for (int r = 0; r < count; ++r) {
      const T* ahead = values + chosen[std::min(row + r + kRowsAhead, chosen.size() - 1)] * columns;
      for (const int64_t at : {int64_t{0}, columns / 2, columns}) __builtin_prefetch(ahead + at);
      std::copy_n(values + chosen[row + r] * columns, columns, rows.data() + r * columns);
    }
    // Each lane keeps the nearest two of its own references.
    Sums least;
    Sums second;
    Sums where;
    least.fill(hn::Inf(d));
    second.fill(hn::Inf(d));
    where.fill(hn::Zero(d));
    for (int64_t start = 0; start < few.size; start += hn::Lanes(d)) {
      const Sums sums = Measure(few, start, rows.data(), columns);
#pragma GCC unroll 4
      for (int r = 0; r < kRowsAtOnce; ++r) {
        const int64_t query = chosen[row + std::min<int64_t>(r, count - 1)];
        const auto own = WithPenalties(few, start, queries, query, sums[r]);
        where[r] = hn::IfThenElse(hn::Lt(own, least[r]), hn::Iota(d, start), where[r]);
        second[r] = hn::Min(second[r], hn::Max(own, least[r]));
        least[r] = hn::Min(own, least[r]);
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < kRowsAtOnce; ++r) {
      if (r == count) break;
      const auto overall = hn::MinOfLanes(d, least[r]);
      const auto position =
          hn::MinOfLanes(d, hn::IfThenElse(hn::Eq(least[r], overall), where[r], hn::Inf(d)));
      const auto others = hn::IfThenElse(hn::Eq(where[r], position), second[r], least[r]);
      found[row + r] = {static_cast<int32_t>(hn::GetLane(position)), hn::GetLane(overall),
                        hn::ReduceMin(d, others)};
    }
  }
}

void FindNearestFor(const FewPoints::Layout& few, const Points& queries,
                    std::span<const int32_t> chosen, std::span<FewPoints::Nearest> found) {
  const bool narrow = queries.values.precision == Precision::kFloat32;
  (narrow ? FindNearestIn<float> : FindNearestIn<double>)(few, queries, chosen, found);
}

}  // namespace
}  // namespace ballast::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ballast::kernels {

HWY_EXPORT(FindNearestFor);

bool FewPoints::Suits(const Points& references) {
  constexpr int64_t kMostReferences = 32;
  return !references.values.sparse() && references.size() > 0 &&
         references.size() <= kMostReferences;
}

FewPoints::FewPoints(const Points& references, double code_penalty)
    : layout_{.size = references.size(), .codes = references.codes, .code_penalty = code_penalty} {
  const int64_t columns = references.values.columns;
  layout_.values.resize(RoundUp(layout_.size, kLanes) * columns);
  references.values.Visit([&](const auto* values) {
    for (int64_t row = 0; row < layout_.size; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        layout_.values[(row / kLanes * columns + column) * kLanes + row % kLanes] =
            values[row * columns + column];
      }
    }
  });
}

void FewPoints::FindNearest(const Points& queries, std::span<const int32_t> chosen,
                            std::span<Nearest> found) const {
  HWY_DYNAMIC_DISPATCH(FindNearestFor)(layout_, queries, chosen, found);
}

}  // namespace ballast::kernels
#endif  // HWY_ONCE
