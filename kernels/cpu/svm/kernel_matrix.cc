#include "kernels/cpu/svm/kernel_matrix.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"

namespace ballast::kernels::cpu {
namespace {

// A task fills each panel anew, so it needs many targets; each thread needs a few tasks.
constexpr int64_t kLeastTargetsPerTask = 256;
constexpr int64_t kMostTargetsPerTask = 2048;
constexpr int64_t kTasksPerThread = 4;
// With so many terms, a task of few targets is still better than an idle thread.
constexpr int64_t kManyTerms = 2048;
// Their kernel values stay in the first-level cache.
constexpr int64_t kTargetsAtOnce = 16;
constexpr int64_t kOperationsPerValue = 16;

std::span<const int32_t> Piece(std::span<const int32_t> rows, int64_t first, int64_t most) {
  return rows.subspan(first, std::min<int64_t>(most, rows.size() - first));
}

}  // namespace

template <typename Real>
template <typename Use>
void KernelMatrix<Real>::WithPanel(const Use& use) {
  std::unique_lock lock(mutex_);
  if (spare_panels_.empty()) spare_panels_.push_back(std::make_unique<Panel<Real>>());
  std::unique_ptr<Panel<Real>> panel = std::move(spare_panels_.back());
  spare_panels_.pop_back();
  lock.unlock();
  use(*panel);
  lock.lock();
  spare_panels_.push_back(std::move(panel));
}

template <typename Real>
int64_t KernelMatrix<Real>::PanelOperations(int64_t rows) const {
  const int64_t row_length =
      stored_.sparse() ? CeilDiv(stored_.compressed.values.size(), stored_.compressed.starts.size())
                       : stored_.columns;
  return rows * kPanelRows * (kOperationsPerValue + row_length);
}

template <typename Real>
void KernelMatrix<Real>::Block(const KernelFunction& kernel, std::span<const int32_t> rows,
                               int64_t pitch, Real* values, StopCheck& check) {
  pool_.ForRanges(rows.size(), kPanelRows, [&](int64_t first, int64_t /*end*/) {
    if (!check.Allows(PanelOperations(rows.size()))) return;
    WithPanel([&](Panel<Real>& panel) {
      FillPanel(stored_, kernel, Piece(rows, first, kPanelRows), panel);
      KernelValues(stored_, panel, rows, pitch, values + first);
    });
  });
}

template <typename Real>
void KernelMatrix<Real>::AddSums(const KernelFunction& kernel, const Terms& terms,
                                 std::span<const int32_t> targets, double* sums, StopCheck& check) {
  int64_t grain = std::clamp(CeilDiv(targets.size(), kTasksPerThread * pool_.threads()),
                             kLeastTargetsPerTask, kMostTargetsPerTask);
  if (terms.rows.size() >= kManyTerms) {
    grain = std::clamp(CeilDiv(targets.size(), pool_.threads()), kTargetsAtOnce, grain);
  }
  pool_.ForRanges(targets.size(), grain, [&](int64_t begin, int64_t end) {
    Buffer<Real> weights;
    alignas(64) std::array<Real, kTargetsAtOnce * kPanelRows> values;
    WithPanel([&](Panel<Real>& panel) {
      for (int64_t first = 0; first < terms.rows.size(); first += kPanelRows) {
        if (!check.Allows(PanelOperations(end - begin))) return;
        FillPanel(stored_, kernel, Piece(terms.rows, first, kPanelRows), panel);
        weights.assign(int64_t{terms.outputs} * kPanelRows, 0);
        for (int64_t o = 0; o < terms.outputs; ++o) {
          std::copy_n(terms.weights + o * terms.weight_pitch + first, panel.members.size(),
                      &weights[o * kPanelRows]);
        }
        for (int64_t at = begin; at < end; at += kTargetsAtOnce) {
          const auto some = Piece(targets.first(end), at, kTargetsAtOnce);
          KernelValues(stored_, panel, some, kPanelRows, values.data());
          for (int64_t o = 0; o < terms.outputs; ++o) {
            AddProducts(values.data(), &weights[o * kPanelRows], some.size(),
                        sums + o * targets.size() + at);
          }
        }
      }
    });
  });
}

template class KernelMatrix<float>;
template class KernelMatrix<double>;

}  // namespace ballast::kernels::cpu
