#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

#include "kernels/opencl/queue.h"

namespace ballast::kernels::opencl::svm {

// The most variables in a working set, whose state then fits the least local memory of a GPU.
inline constexpr int kSetCapacity = 512;
inline constexpr int kGroup = 256;
inline constexpr int kSolveGroup = 128;
// A work-group computes the kernel values of this many rows against as many.
inline constexpr int kTile = 64;
// Dense rows are padded to chunks of this many columns.
inline constexpr int kChunk = 8;
// The work-items that scan one bucket for nominees.
inline constexpr int kMostSlices = 16;
// At least the size of state.cl's Problem.
inline constexpr int64_t kProblemBytes = 128 + kSetCapacity * (20 + 16 * kMostSlices);

enum class Layout { kFloats, kDoubles, kSparse };

// Of a kernel value, and of a weight that multiplies one.
constexpr int64_t RealBytes(Layout layout) { return layout == Layout::kFloats ? 4 : 8; }

struct DeviceRows {
  // Queues a kernel whose first parameters are the rows.
  template <typename... Arguments>
  absl::Status Launch(Queue& queue, const Kernel& kernel, int64_t tiles, int64_t tasks,
                      const Arguments&... arguments) const {
    return queue.Launch(kernel, {.groups = {tiles, tasks}, .group_size = {kGroup, 1}}, values,
                        pitch, starts, columns, arguments...);
  }

  Layout layout = Layout::kFloats;
  DeviceBuffer values;
  int64_t pitch = 0;     // Dense only.
  DeviceBuffer starts;   // Sparse only.
  DeviceBuffer columns;  // Sparse only.
};

// A kernel of this folder's .cl files, for rows of that layout.
absl::StatusOr<Kernel> MakeKernel(Queue& queue, Layout layout, const char* name);

}  // namespace ballast::kernels::opencl::svm
