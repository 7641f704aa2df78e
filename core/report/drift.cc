#include "core/report/drift.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "core/report/by_column.h"

namespace ballast::report {
namespace {

// The share of the real rows that has each value, and the share of the new ones.
using Shares = std::map<double, std::array<double, 2>>;

// The real and the new rows of one class.
class RealAndNewRows {
 public:
  RealAndNewRows(const RowSample& sample, int kind) : sample_(sample), kind_(kind) {
    for (size_t row = 0; row < sample.kinds.size(); ++row) {
      if (sample.kinds[row] == kind) ++sizes_[SideOf(row)];
    }
  }

  bool has_both() const { return sizes_[0] > 0 && sizes_[1] > 0; }

  // A row without an entry has the value 0.
  Shares SharesOf(std::span<const Entry> entries) const {
    ThrowIfCancelled();
    Shares shares = {{0, sizes_}};
    for (const Entry& entry : entries) {
      if (sample_.kinds[entry.row] != kind_) continue;
      ++shares[entry.value][SideOf(entry.row)];
      --shares[0][SideOf(entry.row)];
    }
    for (auto& [value, counts] : shares) counts = {counts[0] / sizes_[0], counts[1] / sizes_[1]};
    return shares;
  }

 private:
  int SideOf(int64_t row) const { return row < sample_.real_rows ? 0 : 1; }

  const RowSample& sample_;
  int kind_;
  std::array<double, 2> sizes_ = {};
};

Drift::Moments MomentsOf(const Shares& shares, int side) {
  Drift::Moments moments;
  for (const auto& [value, share] : shares) moments.mean += share[side] * value;
  for (const auto& [value, share] : shares) {
    moments.sd = std::hypot(moments.sd, std::sqrt(share[side]) * (value - moments.mean));
  }
  return moments;
}

double LargestGap(const Shares& shares) {
  double gap = 0;
  double largest = 0;
  for (const auto& [value, share] : shares) {
    gap += share[0] - share[1];
    largest = std::max(largest, std::abs(gap));
  }
  return largest;
}

Drift OfCategories(const Shares& shares, const table::Vocabulary& categories) {
  const auto gap = [](const auto& entry) { return std::abs(entry.second[0] - entry.second[1]); };
  const auto size = [&](const auto& entry) { return std::pair(gap(entry), entry.second[0]); };
  const auto& [code, share] = *std::ranges::max_element(shares, {}, size);
  Drift drift = {.category = code < 0 ? "missing" : categories[static_cast<int32_t>(code)],
                 .real = {share[0]},
                 .made = {share[1]}};
  for (const auto& entry : shares) drift.distance += gap(entry) / 2;
  return drift;
}

}  // namespace

std::vector<Drift> MeasureDrift(const RowSample& sample, const table::FittedEncoding& unscaled) {
  const table::FeatureEncoding& encoding = unscaled.encoding;
  const auto name_of = [&](int column) { return sample.rows.schema().field(column)->name(); };
  const auto numbers = ByColumn(unscaled.features.numbers.view());
  std::vector<Drift> drifts;
  for (int kind = 0; kind < std::ssize(sample.grown); ++kind) {
    const RealAndNewRows rows(sample, kind);
    if (!rows.has_both()) continue;
    auto numeric = encoding.numeric.begin();
    int64_t first = 0;  // Of that column's numbers.
    for (const auto& [place, entries] : numbers) {
      for (; place >= first + numeric->width; ++numeric) first += numeric->width;
      std::string name = name_of(numeric->column);
      if (numeric->is_vector) absl::StrAppend(&name, "[", place - first, "]");
      const Shares shares = rows.SharesOf(entries);
      drifts.push_back({kind, name, LargestGap(shares), std::nullopt, MomentsOf(shares, 0),
                        MomentsOf(shares, 1)});
    }
    const size_t width = encoding.categorical.size();
    for (size_t i = 0; i < width; ++i) {
      std::vector<Entry> codes(sample.rows.size());
      for (int32_t row = 0; row < sample.rows.size(); ++row) {
        codes[row] = {row, 1.0 * unscaled.features.codes[row * width + i]};
      }
      const table::CategoricalColumn& column = encoding.categorical[i];
      Drift& drift = drifts.emplace_back(OfCategories(rows.SharesOf(codes), column.categories));
      drift.kind = kind;
      drift.column = name_of(column.column);
    }
  }
  std::ranges::stable_sort(drifts, std::greater(), &Drift::distance);
  return drifts;
}

}  // namespace ballast::report
