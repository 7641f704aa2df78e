#include "kernels/cpu/neighbors/ops.h"

#include <atomic>

#include "base/status_macros.h"
#include "kernels/cpu/neighbors/block.h"
#include "kernels/cpu/neighbors/tile_search.h"

namespace ballast::kernels::cpu {
namespace {

class CpuNeighborOps final : public NeighborOps {
 public:
  explicit CpuNeighborOps(ThreadPool& pool) : pool_(pool) {}

  int64_t BlockBytes(const Space& space, BlockSize block) const override {
    if (space.sparse) {
      return block.rows * (sizeof(int64_t) + sizeof(double)) +
             block.stored_values * (sizeof(int32_t) + sizeof(double));
    }
    return CeilDiv(block.rows, kTileRows) * (kTileRows + 2) * space.filter_width() * sizeof(double);
  }

  // Each thread has one tile's heaps, and two tiles in float32.
  int64_t SearchBytes(const Space& space, int64_t queries, int64_t /*references*/,
                      int k) const override {
    const int64_t width = space.sparse ? 0 : space.filter_width();
    return std::min<int64_t>(pool_.threads(), CeilDiv(queries, kTileRows)) * kTileRows *
           (k * sizeof(Neighbor) + 2 * width * sizeof(float));
  }

  absl::StatusOr<std::unique_ptr<PointBlock>> Load(const Space& space, const Selection& selection,
                                                   const Progress& progress) override {
    auto block = std::make_unique<Block>(space, selection);
    RETURN_IF_ERROR(block->Fill(pool_, progress));
    return block;
  }

  absl::Status Search(const PointBlock& query_block, const PointBlock& reference_block,
                      const BlockSearch& search) override {
    const auto& queries = static_cast<const Block&>(query_block);
    const auto& references = static_cast<const Block&>(reference_block);
    std::atomic<int64_t> done = 0;
    const Check report = [&] {
      return search.progress.Report(static_cast<double>(done) / queries.tile_count());
    };
    return pool_.ForEach(queries.tile_count(), [&](int64_t tile) {
      TileHeaps heaps(queries, tile, search);
      if (queries.space.sparse) {
        RETURN_IF_ERROR(SearchSparseTile(queries, tile, references, report, heaps));
      } else {
        const int home = search.homes[tile / kGroupTiles];
        RETURN_IF_ERROR(SearchDenseTile(queries, tile, references, home, report, heaps));
      }
      heaps.Finish();
      ++done;
      return report();
    });
  }

 private:
  ThreadPool& pool_;
};

}  // namespace

std::unique_ptr<NeighborOps> MakeNeighborOps(Context& context) {
  return std::make_unique<CpuNeighborOps>(context.pool());
}

}  // namespace ballast::kernels::cpu
