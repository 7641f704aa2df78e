#include "core/resample/neighbors/point_set.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "core/resample/neighbors/value_difference.h"

namespace ballast::resample {
namespace {

Buffer<int32_t> TakeRows(const Buffer<int32_t>& codes, int64_t width, const Members& members) {
  Buffer<int32_t> taken(members.size() * width);
  for (int64_t i = 0; i < std::ssize(members); ++i) {
    std::copy_n(codes.begin() + members[i] * width, width, taken.begin() + i * width);
  }
  return taken;
}

}  // namespace

std::vector<Members> SplitBy(Members members, std::span<const int32_t> keys) {
  std::vector<Members> parts;
  if (keys.empty()) {
    parts.push_back(std::move(members));
    return parts;
  }
  absl::flat_hash_map<int32_t, size_t> places;
  for (const int64_t member : members) {
    const auto [place, is_new] = places.try_emplace(keys[member], parts.size());
    if (is_new) parts.emplace_back();
    parts[place->second].push_back(member);
  }
  return parts;
}

Members PointSet::AllMembers() const {
  Members members(size());
  std::iota(members.begin(), members.end(), 0);
  return members;
}

kernels::Points PointSet::View() const {
  return {.values = values.view(), .codes = codes.data(), .code_columns = code_columns};
}

double PointSet::Width() const {
  if (embedding) return embedding->width();
  return values.view().stored_values() / std::max<double>(size(), 1) + code_columns;
}

Subset::Subset(const PointSet& set, const Members& members, ThreadPool& pool) : set_(&set) {
  if (set.embedding) {
    const Buffer<int32_t> categories = TakeRows(set.categories, set.embedding->columns(), members);
    copy_ = {.values = set.embedding->Embed(categories, pool)};
    return;
  }
  if (std::ssize(members) == set.size() && std::ranges::is_sorted(members)) return;
  copy_ = {.values = table::Matrix::Take(set.values.view(), members, pool),
           .codes = TakeRows(set.codes, set.code_columns, members),
           .code_columns = set.code_columns};
}

kernels::Points Subset::View(std::span<const int64_t> row_numbers) const {
  kernels::Points points = View();
  points.row_numbers = row_numbers;
  return points;
}

}  // namespace ballast::resample
