#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "kernels/cuda/neighbors/launch.h"
#include "kernels/cuda/stream.h"
#include "kernels/neighbors/ops.h"

namespace ballast::kernels::cuda {

// Points in a GPU's memory.
class Block final : public PointBlock {
 public:
  static int64_t Bytes(const Space& space, BlockSize size);
  // Returns once the block is whole, so that any stream may read it.
  static absl::StatusOr<std::unique_ptr<Block>> Load(Stream& stream, const Space& space,
                                                     const Selection& selection,
                                                     const Progress& progress);

  const Space& space() const { return space_; }
  const PointsView& view() const { return view_; }
  // The multiply-adds in one distance, roughly.
  double terms_per_pair() const { return terms_per_pair_; }

 private:
  Block(Stream& stream, const Space& space) : stream_(stream), space_(space) {}

  absl::Status LoadDense(const Selection& selection, const Progress& progress);
  absl::Status LoadSparse(const Selection& selection);
  // Both give memory that lives as long as the block.
  template <typename T>
  absl::StatusOr<T*> Allocate(int64_t count);
  template <typename T>
  absl::StatusOr<T*> Copy(const std::vector<T>& items);

  Stream& stream_;
  const Space& space_;
  std::vector<DeviceArray<char>> memory_;
  PointsView view_ = {};
  double terms_per_pair_ = 0;
};

}  // namespace ballast::kernels::cuda
