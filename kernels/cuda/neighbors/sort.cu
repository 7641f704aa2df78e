#include <cub/device/device_radix_sort.cuh>

#include <utility>

#include "kernels/cuda/neighbors/launch.h"

namespace ballast::kernels::cuda {

absl::Status SortByRadius(Stream& stream, int size, DeviceArray<float>& radii,
                          DeviceArray<int32_t>& positions) {
  ASSIGN_OR_RETURN(DeviceArray<float> other_radii, stream.Allocate<float>(size));
  ASSIGN_OR_RETURN(DeviceArray<int32_t> other_positions, stream.Allocate<int32_t>(size));
  cub::DoubleBuffer<float> keys(radii.get(), other_radii.get());
  cub::DoubleBuffer<int32_t> values(positions.get(), other_positions.get());
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    return Check(cub::DeviceRadixSort::SortPairsDescending(scratch, bytes, keys, values, size, 0,
                                                           8 * sizeof(float), stream.get()));
  };
  RETURN_IF_ERROR(sort(nullptr));  // Only sets `bytes`.
  ASSIGN_OR_RETURN(const DeviceArray<char> scratch, stream.Allocate<char>(bytes));
  RETURN_IF_ERROR(sort(scratch.get()));
  if (keys.Current() != radii.get()) std::swap(radii, other_radii);
  if (values.Current() != positions.get()) std::swap(positions, other_positions);
  return absl::OkStatus();
}

// The second copy of both arrays, and CUB's histograms, which take well under a byte a row.
int64_t SortByRadiusBytes(int64_t size) {
  return size * (sizeof(float) + sizeof(int32_t) + 1) + 16 * kKiB;
}

}  // namespace ballast::kernels::cuda
