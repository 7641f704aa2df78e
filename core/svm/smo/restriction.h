// Parts of one dual problem. Each DualProblems here is a batch of one, with its coefficients and
// gradients.

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// Calls `function(i)` for each i below `count`, on the pool's threads.
template <typename Function>
void ForEachVariable(int64_t count, ThreadPool& pool, const Function& function) {
  pool.ForRanges(count, 16 * kKiB, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) function(i);
  });
}

// The numbers below `count` that `wanted` accepts, ascending.
template <typename Wanted>
Buffer<int32_t> SelectVariables(int64_t count, ThreadPool& pool, const Wanted& wanted) {
  Buffer<uint8_t> is_wanted(count);
  ForEachVariable(count, pool, [&](int64_t v) { is_wanted[v] = wanted(v); });
  Buffer<int32_t> chosen(count + 1);
  int64_t size = 0;
  for (int64_t v = 0; v < count; ++v) {
    chosen[size] = v;
    size += is_wanted[v];
  }
  chosen.resize(size);
  return chosen;
}

// The problem of some `members`, ascending and at least one, with the other coefficients held where
// they are.
inline kernels::DualProblems Restrict(const kernels::DualProblems& whole,
                                      std::span<const int32_t> members, ThreadPool& pool) {
  kernels::DualProblem own = whole.list.front();
  own.size = members.size();
  // Members that are all of one side make a problem of one side.
  own.split = (std::ranges::lower_bound(members, own.split) - members.begin()) % own.size;
  kernels::DualProblems part = {.list = {own},
                                .variables = Buffer<kernels::DualVariable>(own.size),
                                .coefficients = Buffer<double>(own.size),
                                .gradients = Buffer<double>(own.size)};
  ForEachVariable(own.size, pool, [&](int64_t i) {
    part.variables[i] = whole.variables[members[i]];
    part.coefficients[i] = whole.coefficients[members[i]];
    part.gradients[i] = whole.gradients[members[i]];
  });
  return part;
}

}  // namespace ballast::svm
