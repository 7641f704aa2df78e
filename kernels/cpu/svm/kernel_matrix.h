#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "kernels/cpu/svm/panel.h"
#include "kernels/svm/rows.h"
#include "kernels/svm/stop_check.h"

namespace ballast::kernels::cpu {

// The kernel values of stored rows, computed on a pool as they are asked for. No result depends on
// the number of threads. Once its `check` has stopped, a call leaves the rest undone. Thread-safe.
template <typename Real>
class KernelMatrix {
 public:
  KernelMatrix(StoredRows<Real> stored, ThreadPool& pool)
      : stored_(std::move(stored)), pool_(pool) {}

  ThreadPool& pool() const { return pool_; }
  // To be changed only while no values are being computed.
  StoredRows<Real>& stored() { return stored_; }

  // The values of `rows` against themselves. `pitch` is their number rounded up to kPanelRows.
  void Block(const KernelFunction& kernel, std::span<const int32_t> rows, int64_t pitch,
             Real* values, StopCheck& check);

  struct Terms {
    std::span<const int32_t> rows;
    int outputs = 1;
    const double* weights = nullptr;  // For each output, one for each row.
    int64_t weight_pitch = 0;
  };

  // Adds the terms' weighted kernel values to `sums`, which is row-major, outputs x targets.
  void AddSums(const KernelFunction& kernel, const Terms& terms, std::span<const int32_t> targets,
               double* sums, StopCheck& check);

 private:
  // Calls `use` with a panel that no other thread has. Panels are reused, since one for sparse rows
  // has an entry for every column.
  template <typename Use>
  void WithPanel(const Use& use);

  // Returns about how many multiply-adds a panel takes against that many rows.
  int64_t PanelOperations(int64_t rows) const;

  StoredRows<Real> stored_;
  ThreadPool& pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Panel<Real>>> spare_panels_;  // Guarded by mutex_.
};

}  // namespace ballast::kernels::cpu
