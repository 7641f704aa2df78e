#include "core/resample/neighbors/tie_order.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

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

std::vector<int64_t> TieOrder::Sort(std::span<const int64_t> rows, Members& members) const {
  std::vector<std::pair<int64_t, int64_t>> keyed;
  keyed.reserve(members.size());
  for (const int64_t member : members) keyed.emplace_back(Key(rows[member]), member);
  CancellableSort(keyed, {}, &std::pair<int64_t, int64_t>::first);
  std::vector<int64_t> keys(members.size());
  for (size_t i = 0; i < members.size(); ++i) std::tie(keys[i], members[i]) = keyed[i];
  return keys;
}

}  // namespace ballast::resample
