#include "kernels/svm/algebra/simd.h"

#include <algorithm>
#include <array>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/svm/algebra/simd.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ballast::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;

// Loads a whole vector, or with kPartial the first `count` values and zeros.
template <bool kPartial, typename T>
HWY_INLINE Vector Load(const T* values, int64_t count) {
  const hn::Rebind<T, Tag> d;
  const auto loaded = kPartial ? hn::LoadN(d, values, count) : hn::LoadU(d, values);
  if constexpr (std::is_same_v<T, float>) {
    return hn::PromoteTo(Tag(), loaded);
  } else {
    return loaded;
  }
}

// Calls `step(partial, first)` for each vector of `count` values.
template <typename Step>
HWY_INLINE void ForEachVector(int64_t count, const Step& step) {
  const int64_t lanes = hn::Lanes(Tag());
  int64_t first = 0;
  for (; first + lanes <= count; first += lanes) step(std::false_type(), first);
  if (first < count) step(std::true_type(), first);
}

template <typename T>
void DotRowsOf(const MatrixView& matrix, std::span<const int32_t> rows, const double* weights,
               double* products) {
  const T* values = static_cast<const T*>(matrix.values);
  const int64_t width = matrix.columns;
  for (const int32_t row : rows) {
    if (matrix.sparse()) {
      const int32_t* columns = matrix.value_columns;
      const int64_t end = matrix.row_starts[row + 1];
      int64_t i = matrix.row_starts[row];
      double even = 0;
      double odd = 0;
      for (; i + 1 < end; i += 2) {
        even += values[i] * weights[columns[i]];
        odd += values[i + 1] * weights[columns[i + 1]];
      }
      *products++ = even + odd + (i < end ? values[i] * weights[columns[i]] : 0);
      continue;
    }
    Vector sum = hn::Zero(Tag());
    ForEachVector(width, [&](auto partial, int64_t c) HWY_ATTR {
      sum = hn::MulAdd(Load<partial>(values + row * width + c, width - c),
                       Load<partial>(weights + c, width - c), sum);
    });
    *products++ = hn::ReduceSum(Tag(), sum);
  }
}

template <typename T>
void AddRowsOf(const MatrixView& matrix, std::span<const int32_t> rows, const double* coefficients,
               double* sum) {
  const T* values = static_cast<const T*>(matrix.values);
  if (matrix.sparse()) {
    for (const int32_t row : rows) {
      const double coefficient = *coefficients++;
      for (int64_t i = matrix.row_starts[row]; i < matrix.row_starts[row + 1]; ++i) {
        sum[matrix.value_columns[i]] += coefficient * values[i];
      }
    }
    return;
  }
  constexpr size_t kRowsAtOnce = 8;
  const int64_t width = matrix.columns;
  for (size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const size_t end = std::min(first + kRowsAtOnce, rows.size());
    ForEachVector(width, [&](auto partial, int64_t c) HWY_ATTR {
      Vector total = Load<partial>(sum + c, width - c);
      for (size_t i = first; i < end; ++i) {
        total = hn::MulAdd(Load<partial>(values + rows[i] * width + c, width - c),
                           hn::Set(Tag(), coefficients[i]), total);
      }
      hn::StoreN(total, Tag(), sum + c, width - c);
    });
  }
}

// Takes kLeft rows against four. The last of the right rows stands in for any that are lacking.
template <int kLeft>
HWY_INLINE void AddTile(double factor, const HostBlock& left, const HostBlock& right, int64_t depth,
                        const HostBlock& result) {
  constexpr int kRight = 4;
  std::array<const double*, kRight> others;
  for (int64_t j = 0; j < kRight; ++j) {
    others[j] = right.values + std::min(j, right.rows - 1) * right.pitch;
  }
  Vector sums[kLeft][kRight];
  for (auto& row : sums) {
    for (Vector& sum : row) sum = hn::Zero(Tag());
  }
  ForEachVector(depth, [&](auto partial, int64_t k) HWY_ATTR {
    HWY_UNROLL(4) for (int j = 0; j < kRight; ++j) {
      const Vector other = Load<partial>(others[j] + k, depth - k);
      HWY_UNROLL(4) for (int i = 0; i < kLeft; ++i) {
        const Vector own = Load<partial>(left.values + i * left.pitch + k, depth - k);
        sums[i][j] = hn::MulAdd(own, other, sums[i][j]);
      }
    }
  });
  HWY_UNROLL(4) for (int i = 0; i < kLeft; ++i) {
    HWY_UNROLL(4) for (int j = 0; j < kRight; ++j) {
      if (j >= right.rows) continue;
      result.values[i * result.pitch + j] += factor * hn::ReduceSum(Tag(), sums[i][j]);
    }
  }
}

void AddProductFor(double factor, const HostBlock& left, const HostBlock& right, int64_t depth,
                   const HostBlock& result) {
  constexpr int kLeft = HWY_MAX_BYTES >= 64 ? 4 : 3;  // As many as the registers allow.
  for (int64_t i = 0; i < left.rows;) {
    const bool whole = i + kLeft <= left.rows;
    const HostBlock own = {left.values + i * left.pitch, left.rows - i, left.pitch};
    for (int64_t j = 0; j < right.rows; j += 4) {
      const HostBlock other = {right.values + j * right.pitch, right.rows - j, right.pitch};
      const HostBlock to = {result.values + i * result.pitch + j, own.rows, result.pitch};
      whole ? AddTile<kLeft>(factor, own, other, depth, to)
            : AddTile<1>(factor, own, other, depth, to);
    }
    i += whole ? kLeft : 1;
  }
}

void DotRowsFor(const MatrixView& matrix, std::span<const int32_t> rows, const double* weights,
                double* products) {
  (matrix.precision == Precision::kFloat32 ? DotRowsOf<float>
                                           : DotRowsOf<double>)(matrix, rows, weights, products);
}

void AddRowsFor(const MatrixView& matrix, std::span<const int32_t> rows, const double* coefficients,
                double* sum) {
  (matrix.precision == Precision::kFloat32 ? AddRowsOf<float>
                                           : AddRowsOf<double>)(matrix, rows, coefficients, sum);
}

}  // namespace
}  // namespace ballast::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ballast::kernels {

HWY_EXPORT(DotRowsFor);
HWY_EXPORT(AddRowsFor);
HWY_EXPORT(AddProductFor);

void DotRows(const MatrixView& matrix, std::span<const int32_t> rows, const double* weights,
             double* products) {
  HWY_DYNAMIC_DISPATCH(DotRowsFor)(matrix, rows, weights, products);
}

void AddRows(const MatrixView& matrix, std::span<const int32_t> rows, const double* coefficients,
             double* sum) {
  HWY_DYNAMIC_DISPATCH(AddRowsFor)(matrix, rows, coefficients, sum);
}

void AddProduct(double factor, const HostBlock& left, const HostBlock& right, int64_t depth,
                const HostBlock& result) {
  HWY_DYNAMIC_DISPATCH(AddProductFor)(factor, left, right, depth, result);
}

}  // namespace ballast::kernels
#endif  // HWY_ONCE
