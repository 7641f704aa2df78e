#include "core/resample/neighbors/tie_order.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "base/cancellation.h"

namespace ballast::resample {
namespace {

constexpr int kKeyBits = 62;

}  // namespace

TieOrder::TieOrder(const JobContext& job)
    : row_bits_(std::bit_width<uint64_t>(job.source.rows() + job.class_counts.added_rows())) {
  if (job.options.ties == Ties::kFair) random_.emplace(job.options.seed, "");
}

int64_t TieOrder::Key(int64_t row) const {
  if (!random_) return row;
  const int64_t rank = random_->At(Purpose::kTie, row).Below(int64_t{1} << (kKeyBits - row_bits_));
  return (rank << row_bits_) | row;
}

Buffer<int64_t> TieOrder::Keys(std::span<const int64_t> rows, const Members& members,
                               ThreadPool& pool) const {
  Buffer<int64_t> keys(members.size());
  pool.ForRanges(keys.size(), table::RowsPerTask(1), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) keys[i] = Key(rows[members[i]]);
  });
  return keys;
}

void TieOrder::Sort(std::span<const int64_t> rows, Members& members) const {
  std::vector<std::pair<int64_t, int64_t>> keyed;
  keyed.reserve(members.size());
  for (const int64_t member : members) keyed.emplace_back(Key(rows[member]), member);
  CancellableSort(keyed, {}, &std::pair<int64_t, int64_t>::first);
  for (size_t i = 0; i < members.size(); ++i) members[i] = keyed[i].second;
}

}  // namespace ballast::resample
