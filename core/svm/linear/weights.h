// The weight vectors that a machine with the linear kernel amounts to.

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/thread_pool.h"
#include "core/svm/machine.h"
#include "kernels/matrix.h"
#include "kernels/svm/rows.h"

namespace ballast::svm {

// Writes the weights of the decision value between two classes, which are 0 and 1 for a type
// without classes, and 0 and l + 1 for label l of a multi-label machine. `support_rows` gives the
// row of `rows` that each support vector is.
void FindWeights(const Machine& machine, const kernels::MatrixView& rows,
                 std::span<const int32_t> support_rows, int first, int second,
                 std::span<double> weights, ThreadPool& pool);

// A machine whose only support vectors are weight vectors, one for each decision value. That of a
// pair of classes belongs to the first, and has the coefficient 1.
struct WeightMachine {
  kernels::MatrixView vectors() const;

  Machine machine;
  kernels::CompressedRows weights;  // They are dense, with no starts, if the rows were.
  int64_t columns = 0;
};

// Returns a machine with the same decision values. There is none unless the kernel is linear and
// the result is the smaller, which among very many classes it need not be.
std::optional<WeightMachine> ToWeights(const Machine& machine, const kernels::MatrixView& rows,
                                       std::span<const int32_t> support_rows, ThreadPool& pool);

}  // namespace ballast::svm
