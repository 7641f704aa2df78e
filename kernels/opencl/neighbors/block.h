#pragma once

#include <cstdint>
#include <memory>

#include "kernels/neighbors/ops.h"
#include "kernels/opencl/queue.h"

namespace ballast::kernels::opencl {

// The widest dense rows that the kernel keeps in registers.
inline constexpr int64_t kMostNarrowColumns = 128;

// The columns of a dense row on the device. Narrow rows are filled up with zeros to one of a few
// widths, since each is compiled separately.
int64_t DeviceWidth(const Space& space);

// Points in a device's memory, laid out as shortlist.cl says.
struct Block final : PointBlock {
  static int64_t Bytes(const Space& space, BlockSize size);
  static int64_t LargestBufferBytes(const Space& space, BlockSize size);
  static absl::StatusOr<std::unique_ptr<Block>> Load(Queue& queue, const Space& space,
                                                     const Selection& selection,
                                                     const Progress& progress);

  Block(const Space& space, const Selection& selection) : space(space), selection(selection) {}

  // The definition's distance between one of these points and one of `other`, on the host.
  double Distance(int64_t position, const Block& other, int64_t other_position) const;

  const Space& space;
  const Selection selection;
  DeviceBuffer high;
  DeviceBuffer low;
  DeviceBuffer codes;
  DeviceBuffer boxes;  // Dense only.
  // Sparse only.
  DeviceBuffer starts;
  DeviceBuffer columns;

  SparseRows host_rows;  // If the points are sparse, whatever the layout.
};

}  // namespace ballast::kernels::opencl
