#include "kernels/opencl/neighbors/ops.h"

#include "kernels/opencl/neighbors/block.h"
#include "kernels/opencl/neighbors/shortlist.h"

namespace ballast::kernels::opencl {
namespace {

class OpenClNeighborOps final : public NeighborOps {
 public:
  explicit OpenClNeighborOps(Queue& queue) : queue_(queue) {}

  int64_t BlockBytes(const Space& space, BlockSize block) const override {
    const bool fits = Block::LargestBufferBytes(space, block) <= queue_.largest_buffer();
    return fits ? Block::Bytes(space, block) : kTooLarge;
  }

  int64_t SearchBytes(const Space& space, int64_t queries, int64_t references,
                      int k) const override {
    const int64_t bytes = ShortlistBytes(space, queries, references, k);
    return bytes <= queue_.largest_buffer() ? bytes : kTooLarge;
  }

  absl::StatusOr<std::unique_ptr<PointBlock>> Load(const Space& space, const Selection& selection,
                                                   const Progress& progress) override {
    if (!loading_queue_) {
      ASSIGN_OR_RETURN(loading_queue_, queue_.Fork());
    }
    return Block::Load(*loading_queue_, space, selection, progress);
  }

  absl::Status Search(const PointBlock& queries, const PointBlock& references,
                      const BlockSearch& search) override {
    return SearchByShortlists(queue_, static_cast<const Block&>(queries),
                              static_cast<const Block&>(references), search);
  }

 private:
  Queue& queue_;
  std::unique_ptr<Queue> loading_queue_;
};

}  // namespace

std::unique_ptr<NeighborOps> MakeNeighborOps(Queue& queue) {
  return std::make_unique<OpenClNeighborOps>(queue);
}

}  // namespace ballast::kernels::opencl
