// The columns whose new cells are some parent's.

#include <utility>
#include <vector>

#include "arrow/array/util.h"

#include "core/io/arrow_status.h"
#include "core/resample/generate/columns.h"

namespace ballast::resample {
namespace {

// Counts votes in time that follows the voters, whatever the number of values.
class VoteCounter {
 public:
  explicit VoteCounter(const Choices& choices) : codes_(choices.codes), tallies_(choices.count) {}

  // Returns a voter that has the winning value. `first` is one of the voters.
  int32_t Elect(std::span<const int32_t> voters, int32_t first) {
    size_t start = 0;
    for (size_t v = 0; v < voters.size(); ++v) {
      ++TallyOf(voters[v]);
      if (voters[v] == first) start = v;
    }
    int32_t winner = first;
    for (size_t v = 1; v < voters.size(); ++v) {
      const int32_t voter = voters[(start + v) % voters.size()];
      if (TallyOf(voter) > TallyOf(winner)) winner = voter;
    }
    for (const int32_t voter : voters) TallyOf(voter) = 0;
    return winner;
  }

 private:
  uint16_t& TallyOf(int32_t parent) { return tallies_[codes_[parent]]; }

  const Buffer<int32_t>& codes_;
  std::vector<uint16_t> tallies_;  // All 0 between elections.
};

}  // namespace

ColumnMaker CopyBase(ParentCells parents) {
  return [parents = std::move(parents)](const Origins& origins) {
    return parents.Take(origins.bases);
  };
}

ColumnMaker CopyNearerParent(ParentCells parents) {
  return [parents = std::move(parents)](const Origins& origins) {
    Buffer<int32_t> nearer(origins.size());
    for (int64_t i = 0; i < origins.size(); ++i) {
      nearer[i] = origins.steps[i] < 0.5 ? origins.bases[i] : origins.neighbors[i];
    }
    return parents.Take(nearer);
  };
}

ColumnMaker LeaveNull(std::shared_ptr<arrow::DataType> type) {
  return [type = std::move(type)](const Origins& origins) {
    return io::FromArrow(arrow::MakeArrayOfNull(type, origins.size()));
  };
}

ColumnMaker CopyFlag(ParentCells parents, std::shared_ptr<const Domains> domains) {
  return [parents = std::move(parents), domains = std::move(domains)](const Origins& origins) {
    Buffer<int32_t> givers(origins.size());
    for (int64_t i = 0; i < origins.size(); ++i) {
      const int32_t base = origins.bases[i];
      const int32_t neighbor = origins.neighbors[i];
      givers[i] = domains->TakesNeighborsFlags(base, neighbor, origins.steps[i]) ? neighbor : base;
    }
    return parents.Take(givers);
  };
}

ColumnMaker Vote(ParentCells parents, std::shared_ptr<const Choices> choices,
                 const NeighborLists& neighbors) {
  return [parents = std::move(parents), choices = std::move(choices),
          &neighbors](const Origins& origins) {
    VoteCounter counter(*choices);
    Buffer<int32_t> winners(origins.size());
    for (int64_t i = 0; i < origins.size(); ++i) {
      winners[i] = counter.Elect(neighbors.Of(origins.bases[i]), origins.neighbors[i]);
    }
    return parents.Take(winners);
  };
}

}  // namespace ballast::resample
