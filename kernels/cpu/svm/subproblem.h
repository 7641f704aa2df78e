#pragma once

#include <cstdint>
#include <vector>

#include "base/buffer.h"
#include "kernels/svm/round.h"

namespace ballast::kernels::cpu {

// The dual problem within a working set.
template <typename Real>
struct Subproblem {
  int64_t pitch = 0;      // The number of variables, rounded up to kPanelRows.
  Buffer<Real> kernel;    // Variables x pitch, all finite.
  Buffer<Real> gradient;  // Padded to the pitch. Any common offset is as good as another.
  // How far each coefficient is from its bounds.
  std::vector<double> to_rise;
  std::vector<double> to_fall;
  std::vector<uint8_t> sides;  // 0 or 1 for each variable. Empty unless there are two.
  bool relaxed = false;        // This says whether steps are lengthened by Relaxation.
};

// The Solve of kernels/svm/round.h. Returns the number of steps.
template <typename Real>
int Minimize(Subproblem<Real>& problem, InnerTolerance tolerance);

}  // namespace ballast::kernels::cpu
