#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "kernels/opencl/queue.h"
#include "kernels/opencl/svm/wide.h"

namespace ballast::kernels::opencl::svm {

inline constexpr int kGroup = 256;
// A work-group computes the kernel values of this many rows against as many.
inline constexpr int kTile = 64;
// A work-group is a square with this many work-items along each side.
inline constexpr int kSide = 16;
// This many work-items share the dot product of one row.
inline constexpr int kLanes = 16;
// Dense rows are padded to packs of this many columns, and a tile takes them a chunk at a time.
inline constexpr int kPack = 4;
inline constexpr int kChunk = 16;
// A working set's solver enters its candidates in this many slots.
inline constexpr int kSlots = 4;
// The most work-items that scan one bucket for candidates.
inline constexpr int kMostSlices = 16;

// Dense floats, dense wide numbers, or sparse wide numbers.
enum class Layout { kFloats, kWide, kSparse };

// Of a kernel value, and of a weight that multiplies one.
constexpr int64_t RealBytes(Layout layout) { return layout == Layout::kFloats ? 4 : 8; }

// The most variables in a working set, whose state then fits the least local memory of a GPU.
constexpr int SetCapacity(Layout layout) { return layout == Layout::kFloats ? 1024 : 512; }
// The work-items that solve it.
constexpr int SolveGroup(Layout layout) { return SetCapacity(layout) / 4; }
// At least the size of state.cl's DeviceProblem.
constexpr int64_t ProblemBytes(Layout layout) { return 128 + SetCapacity(layout) * 68; }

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

inline WideFormat FormatOf(const Queue& queue) { return WideFormat(!queue.device().has_float64()); }

// Uploads doubles, or structs of them, in the device's format.
template <typename T>
absl::Status UploadWide(Queue& queue, std::span<const T> items, const DeviceBuffer& to,
                        int64_t first = 0) {
  const WideFormat format = FormatOf(queue);
  if (!format.pairs()) return queue.Upload(items.data(), items.size(), to, first);
  Buffer<T> encoded(items.size());
  for (size_t i = 0; i < items.size(); ++i) encoded[i] = format.Encode(items[i]);
  return queue.Upload(encoded.data(), encoded.size(), to, first);
}

template <typename T>
absl::StatusOr<DeviceBuffer> CopyWide(Queue& queue, std::span<const T> items) {
  ASSIGN_OR_RETURN(DeviceBuffer buffer, queue.Allocate<T>(items.size()));
  RETURN_IF_ERROR(UploadWide(queue, items, buffer));
  return buffer;
}

absl::Status DownloadWide(Queue& queue, const DeviceBuffer& from, std::span<double> to);

// These return a kernel for rows of that layout: one of the dual solver's, or one of algebra.cl.
absl::StatusOr<Kernel> MakeKernel(Queue& queue, Layout layout, const char* name);
absl::StatusOr<Kernel> MakeAlgebraKernel(Queue& queue, Layout layout, const char* name);

}  // namespace ballast::kernels::opencl::svm
