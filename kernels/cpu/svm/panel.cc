#include "kernels/cpu/svm/panel.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/svm/panel.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ballast::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Four vectors never exceed a panel's line.
template <typename Real>
using Tag = hn::CappedTag<Real, kPanelRows / 4>;

constexpr int kRowsAtOnce = 4;

template <bool kDistance, typename V>
HWY_INLINE void Accumulate(V u, V first, V second, V& first_sum, V& second_sum) {
  if constexpr (kDistance) {
    first = hn::Sub(first, u);
    second = hn::Sub(second, u);
  }
  first_sum = hn::MulAdd(first, kDistance ? first : u, first_sum);
  second_sum = hn::MulAdd(second, kDistance ? second : u, second_sum);
}

// Dot products or squared distances, of kRowsAtOnce rows.
template <bool kDistance, typename Real>
void DenseProducts(const std::array<const Real*, kRowsAtOnce>& rows, int64_t columns,
                   const Real* lines, Real* products) {
  const Tag<Real> d;
  const int64_t lanes = hn::Lanes(d);
  for (int64_t at = 0; at < kPanelRows; at += 2 * lanes) {
    auto a0 = hn::Zero(d), a1 = a0, b0 = a0, b1 = a0, c0 = a0, c1 = a0, d0 = a0, d1 = a0;
    for (int64_t c = 0; c < columns; ++c) {
      const auto first = hn::LoadU(d, lines + c * kPanelRows + at);
      const auto second = hn::LoadU(d, lines + c * kPanelRows + at + lanes);
      Accumulate<kDistance>(hn::Set(d, rows[0][c]), first, second, a0, a1);
      Accumulate<kDistance>(hn::Set(d, rows[1][c]), first, second, b0, b1);
      Accumulate<kDistance>(hn::Set(d, rows[2][c]), first, second, c0, c1);
      Accumulate<kDistance>(hn::Set(d, rows[3][c]), first, second, d0, d1);
    }
    const auto store = [&](int64_t row, auto first, auto second) HWY_ATTR {
      hn::StoreU(first, d, products + row * kPanelRows + at);
      hn::StoreU(second, d, products + row * kPanelRows + at + lanes);
    };
    store(0, a0, a1);
    store(1, b0, b1);
    store(2, c0, c1);
    store(3, d0, d1);
  }
}

template <typename Real>
void SparseProducts(const StoredRows<Real>& stored, const Panel<Real>& panel, int32_t row,
                    Real* products) {
  const Tag<Real> d;
  const int64_t lanes = hn::Lanes(d);
  const CompressedRows& csr = stored.compressed;
  const bool distance = panel.kernel.kind == KernelKind::kRbf;
  for (int64_t at = 0; at < kPanelRows; at += 4 * lanes) {
    auto s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0;
    for (int64_t i = csr.starts[row]; i < csr.starts[row + 1]; ++i) {
      const Real* line = &panel.lines[int64_t{panel.line_of_column[csr.columns[i]]} * kPanelRows];
      const auto u = hn::Set(d, static_cast<Real>(csr.values[i]));
      s0 = hn::MulAdd(u, hn::LoadU(d, line + at), s0);
      s1 = hn::MulAdd(u, hn::LoadU(d, line + at + lanes), s1);
      s2 = hn::MulAdd(u, hn::LoadU(d, line + at + 2 * lanes), s2);
      s3 = hn::MulAdd(u, hn::LoadU(d, line + at + 3 * lanes), s3);
    }
    const auto store = [&](int64_t to, auto dot) HWY_ATTR {
      const auto norms =
          hn::Add(hn::Set(d, stored.norms[row]), hn::LoadU(d, &panel.lines[kPanelRows + to]));
      hn::StoreU(distance ? hn::MulAdd(hn::Set(d, -2), dot, norms) : dot, d, products + to);
    };
    store(at, s0);
    store(at + lanes, s1);
    store(at + 2 * lanes, s2);
    store(at + 3 * lanes, s3);
  }
  if (!distance || !MayCancel(panel.kernel.gamma, stored.norms[row])) return;
  for (size_t m = 0; m < panel.members.size(); ++m) {
    if (!HasCancelled(products[m], stored.norms[row] + panel.lines[kPanelRows + m])) continue;
    products[m] = MergeRows(csr.starts.data(), csr.columns.data(), csr.values.data(), row,
                            panel.members[m], /*distance=*/true);
  }
}

template <typename Real>
void PrecomputedValues(const StoredRows<Real>& stored, const Panel<Real>& panel, int32_t row,
                       Real* values) {
  const Real* own = stored.dense.data() + row * stored.columns;
  for (int m = 0; m < kPanelRows; ++m) values[m] = own[static_cast<int64_t>(panel.lines[m])];
}

// From one row's dot products or squared distances to its kernel values.
template <typename Real>
HWY_INLINE void ApplyKernel(const KernelFunction& kernel, const Real* products, Real* values) {
  const Tag<Real> d;
  const auto gamma = hn::Set(d, static_cast<Real>(kernel.gamma));
  const auto coef0 = hn::Set(d, static_cast<Real>(kernel.coef0));
  const auto transform = [&](const auto& function) HWY_ATTR {
    for (size_t at = 0; at < kPanelRows; at += hn::Lanes(d)) {
      hn::StoreU(function(hn::LoadU(d, products + at)), d, values + at);
    }
  };
  switch (kernel.kind) {
    case KernelKind::kLinear:
    case KernelKind::kPrecomputed:
      return transform([](auto dot) HWY_ATTR { return dot; });
    case KernelKind::kPolynomial:
      return transform([&](auto dot) HWY_ATTR {
        auto power = hn::Set(d, 1);
        auto base = hn::MulAdd(gamma, dot, coef0);
        for (int rest = kernel.degree; rest > 0; rest /= 2, base = hn::Mul(base, base)) {
          if (rest % 2 == 1) power = hn::Mul(power, base);
        }
        return power;
      });
    case KernelKind::kRbf:
      return transform([&](auto distance) HWY_ATTR {
        // Smaller values add nothing, and would lead to subnormal numbers, which are slow.
        const auto limit = hn::Set(d, sizeof(Real) == sizeof(float) ? 60 : 600);
        return hn::Exp(d, hn::Neg(hn::Min(hn::Mul(gamma, distance), limit)));
      });
    case KernelKind::kSigmoid:
      return transform([&](auto dot)
                           HWY_ATTR { return hn::CallTanh(d, hn::MulAdd(gamma, dot, coef0)); });
  }
}

template <typename Real>
void KernelValuesFor(const StoredRows<Real>& stored, const Panel<Real>& panel,
                     std::span<const int32_t> rows, int64_t pitch, Real* values) {
  alignas(64) std::array<Real, size_t{kRowsAtOnce} * kPanelRows> products;
  for (size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const int64_t count = std::min<size_t>(kRowsAtOnce, rows.size() - first);
    if (stored.sparse()) {
      for (int64_t r = 0; r < count; ++r) {
        SparseProducts(stored, panel, rows[first + r], &products[r * kPanelRows]);
      }
    } else if (panel.kernel.kind == KernelKind::kPrecomputed) {
      for (int64_t r = 0; r < count; ++r) {
        PrecomputedValues(stored, panel, rows[first + r], &products[r * kPanelRows]);
      }
    } else {
      std::array<const Real*, kRowsAtOnce> starts;
      for (int64_t r = 0; r < kRowsAtOnce; ++r) {
        starts[r] = stored.dense.data() + rows[first + std::min(r, count - 1)] * stored.columns;
      }
      const auto multiply = panel.kernel.kind == KernelKind::kRbf ? DenseProducts<true, Real>
                                                                  : DenseProducts<false, Real>;
      multiply(starts, stored.columns, panel.lines.data(), products.data());
    }
    for (int64_t r = 0; r < count; ++r) {
      ApplyKernel(panel.kernel, &products[r * kPanelRows], values + (first + r) * pitch);
    }
  }
}

template <typename Real>
void AddProductsFor(const Real* values, const Real* weights, int count, double* sums) {
  const Tag<Real> d;
  for (int r = 0; r < count; ++r, values += kPanelRows) {
    auto sum = hn::Zero(d);
    for (size_t at = 0; at < kPanelRows; at += hn::Lanes(d)) {
      sum = hn::MulAdd(hn::LoadU(d, values + at), hn::LoadU(d, weights + at), sum);
    }
    sums[r] += hn::ReduceSum(d, sum);
  }
}

}  // namespace
}  // namespace ballast::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ballast::kernels::cpu {
namespace {

template <typename Real>
void FillSparsePanel(const StoredRows<Real>& stored, Panel<Real>& panel) {
  const CompressedRows& csr = stored.compressed;
  panel.line_of_column.resize(stored.columns, 0);
  for (const int32_t column : panel.used_columns) panel.line_of_column[column] = 0;
  panel.used_columns.clear();
  panel.lines.assign(size_t{2} * kPanelRows, 0);
  for (size_t m = 0; m < panel.members.size(); ++m) {
    const int32_t row = panel.members[m];
    panel.lines[kPanelRows + m] = stored.norms[row];
    for (int64_t i = csr.starts[row]; i < csr.starts[row + 1]; ++i) {
      int32_t& line = panel.line_of_column[csr.columns[i]];
      if (line == 0) {
        panel.used_columns.push_back(csr.columns[i]);
        line = panel.lines.size() / kPanelRows;
        panel.lines.resize(panel.lines.size() + kPanelRows, 0);
      }
      panel.lines[int64_t{line} * kPanelRows + m] = csr.values[i];
    }
  }
}

}  // namespace

template <typename Real>
void FillPanel(const StoredRows<Real>& stored, const KernelFunction& kernel,
               std::span<const int32_t> members, Panel<Real>& panel) {
  panel.kernel = kernel;
  panel.members = members;
  if (stored.sparse()) return FillSparsePanel(stored, panel);
  const int64_t columns = kernel.kind == KernelKind::kPrecomputed ? 1 : stored.columns;
  panel.lines.resize(columns * kPanelRows);
  for (size_t m = 0; m < kPanelRows; ++m) {
    const int32_t member = members[std::min(m, members.size() - 1)];
    const Real* row = stored.dense.data() + member * stored.columns;
    for (int64_t c = 0; c < columns; ++c) panel.lines[c * kPanelRows + m] = row[c];
  }
}

template <typename Real>
void KernelValues(const StoredRows<Real>& stored, const Panel<Real>& panel,
                  std::span<const int32_t> rows, int64_t pitch, Real* values) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(KernelValuesFor<Real>)(stored, panel, rows, pitch, values);
}

template <typename Real>
void AddProducts(const Real* values, const Real* weights, int count, double* sums) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(AddProductsFor<Real>)(values, weights, count, sums);
}

template void FillPanel(const StoredRows<float>&, const KernelFunction&, std::span<const int32_t>,
                        Panel<float>&);
template void FillPanel(const StoredRows<double>&, const KernelFunction&, std::span<const int32_t>,
                        Panel<double>&);
template void KernelValues(const StoredRows<float>&, const Panel<float>&, std::span<const int32_t>,
                           int64_t, float*);
template void KernelValues(const StoredRows<double>&, const Panel<double>&,
                           std::span<const int32_t>, int64_t, double*);
template void AddProducts(const float*, const float*, int, double*);
template void AddProducts(const double*, const double*, int, double*);

}  // namespace ballast::kernels::cpu
#endif  // HWY_ONCE
