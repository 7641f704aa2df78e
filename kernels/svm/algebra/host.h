// Algebra on the host's cores. It is the CPU's back end, and it also serves the other devices for
// work that is too small to be worth a transfer.

#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "kernels/svm/algebra/algebra.h"

namespace ballast::kernels {

// The result is thread-safe, and so are its matrices, which it does not copy. No result depends on
// the number of threads. `pool` must outlive it.
std::unique_ptr<Algebra> MakeHostAlgebra(ThreadPool& pool);

}  // namespace ballast::kernels
