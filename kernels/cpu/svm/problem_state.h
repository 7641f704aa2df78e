#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/svm/kernel_matrix.h"
#include "kernels/svm/ops.h"
#include "kernels/svm/round.h"

namespace ballast::kernels::cpu {

// The most variables in a working set, whose kernel matrix then fits a core's own cache.
inline constexpr int kSetCapacity = 512;

// One dual problem, and the rounds of kernels/svm/round.h on it.
class ProblemState {
 public:
  static constexpr int64_t kBytesPerVariable = 2 * sizeof(double) + sizeof(int32_t) + 1;

  // One of `problems`, which must outlive this.
  ProblemState(const DualProblems& problems, const DualProblem& own);

  // Returns the state from before the round. If `check` stops it, the problem is of no more use.
  template <typename Real>
  DualState Round(KernelMatrix<Real>& matrix, double tolerance, StopCheck& check);

  const std::vector<double>& coefficients() const { return coefficients_; }
  const std::vector<double>& gradients() const { return gradients_; }

 private:
  struct Moves {
    std::vector<int32_t> rows;
    std::vector<double> amounts;
  };

  uint8_t Freedom(int32_t v) const;
  template <typename Score>
  void Admit(uint8_t way, int quota, const Score& score);
  void Align();
  void Choose();
  template <typename Real>
  Moves Solve(KernelMatrix<Real>& matrix, InnerTolerance tolerance, StopCheck& check);
  void Keep();

  KernelFunction kernel_;
  std::span<const DualVariable> variables_;
  int32_t split_;
  bool relaxed_;  // This says whether steps are lengthened by Relaxation.
  std::vector<int32_t> rows_;
  std::vector<double> coefficients_;
  std::vector<double> gradients_;
  std::vector<uint8_t> eligible_;  // Freedom(), or none for a variable that is kept.
  std::vector<int32_t> set_;       // Oldest first.
  double middle_ = 0;              // Of the gradients that define the gap.
  double shift_ = 0;
  int64_t steps_ = 0;
};

}  // namespace ballast::kernels::cpu
