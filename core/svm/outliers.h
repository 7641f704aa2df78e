// Keeping a few far rows from costing all the others their float32. The RBF kernel between rows
// that are far enough apart is 0 to float32's precision, however much further apart they are.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "kernels/svm/kernel_function.h"
#include "kernels/svm/rows.h"

namespace ballast::svm {

// The rows that lie beyond an empty shell around the centre, across which the kernel is 0.
struct Outliers {
  std::vector<int64_t> rows;  // Ascending.
  double width = 0;           // The kernel is 0 from this distance on.
  double inner_radius = 0;    // No other row is further from the centre.
  double outer_radius = 0;    // No outlier is nearer to it.
};

// Returns nothing unless the kernel is RBF, and a small share of the rows are outliers.
std::optional<Outliers> FindOutliers(const kernels::SvmRows& rows,
                                     const kernels::KernelFunction& kernel, ThreadPool& pool);

// Returns rows with the same kernel values, in which the outliers are nearer: each wider gap
// between a column's values is narrowed to the shell's width. `rows` must outlive the result.
std::unique_ptr<kernels::SvmRows> NarrowGaps(const kernels::SvmRows& rows, const Outliers& outliers,
                                             ThreadPool& pool);

}  // namespace ballast::svm
