#include "kernels/cuda/neighbors/ops.h"

#include "kernels/cuda/neighbors/block.h"
#include "kernels/cuda/neighbors/stages.h"

namespace ballast::kernels::cuda {
namespace {

class CudaNeighborOps final : public NeighborOps {
 public:
  explicit CudaNeighborOps(Stream& stream) : stream_(stream) {}

  int64_t BlockBytes(const Space& space, BlockSize block) const override {
    return Block::Bytes(space, block);
  }

  int64_t SearchBytes(const Space& space, int64_t queries, int64_t references,
                      int k) const override {
    return StagedSearchBytes(space, queries, references, k);
  }

  absl::StatusOr<std::unique_ptr<PointBlock>> Load(const Space& space, const Selection& selection,
                                                   const Progress& progress) override {
    if (!loading_stream_) {
      ASSIGN_OR_RETURN(loading_stream_, stream_.Fork());
    }
    return Block::Load(*loading_stream_, space, selection, progress);
  }

  absl::Status Search(const PointBlock& queries, const PointBlock& references,
                      const BlockSearch& search) override {
    return SearchInStages(stream_, static_cast<const Block&>(queries),
                          static_cast<const Block&>(references), search);
  }

 private:
  Stream& stream_;
  std::unique_ptr<Stream> loading_stream_;
};

}  // namespace

std::unique_ptr<NeighborOps> MakeNeighborOps(Stream& stream) {
  return std::make_unique<CudaNeighborOps>(stream);
}

}  // namespace ballast::kernels::cuda
