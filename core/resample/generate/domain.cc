#include "core/resample/generate/domain.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>

#include "absl/strings/str_format.h"

namespace ballast::resample {
namespace {

// A feature keeps to its values if it has at most this many, most of them repeat, and it has this
// many cells for each.
constexpr int kMostLevels = 20;
constexpr int kCellsPerLevel = 3;

// At each end of a feature's range.
constexpr int kMostCodes = 3;
// Codes are parted from the other values by this many times the mean gap between those.
constexpr double kCodeGaps = 4;
// Unless they are customary, codes lie within this span, as 96 and 98 do.
constexpr double kCodeSpan = 10;
// A value that is not customary and occurs once must be this many times the others' range away.
constexpr double kLoneCodeRanges = 10;
// Negative values are codes if the feature has more than this many other values for each.
constexpr int64_t kValuesPerNegativeCode = 3;

// The upper bounds of shares and of percentages.
constexpr double kNaturalBounds[] = {100, 1};
// From here on every float64 is whole, which tells nothing.
constexpr double kAlwaysWhole = 0x1p52;

struct ValueCount {
  double value = 0;
  int64_t count = 0;
};
using ValueCounts = std::span<const ValueCount>;

// The smallest distinct values, ascending: one more than kMostLevels, if there are as many.
class Smallest {
 public:
  void Add(double value, int64_t count) {
    if (!(value > bound_)) Insert(value, count);
  }
  ValueCounts value_counts() const { return tallies_; }

 private:
  // Few values get this far, so it is kept out of the caller's loop.
  [[gnu::noinline]] void Insert(double value, int64_t count) {
    auto place = std::ranges::lower_bound(tallies_, value, {}, &ValueCount::value);
    if (place == tallies_.end() || place->value != value) place = tallies_.insert(place, {value});
    place->count += count;
    if (tallies_.size() > kMostLevels + 1) tallies_.pop_back();
    if (tallies_.size() > kMostLevels) bound_ = tallies_.back().value;
  }

  std::vector<ValueCount> tallies_;
  double bound_ = std::numeric_limits<double>::infinity();  // No larger value is among them.
};

bool IsWhole(double value) { return value == std::trunc(value); }

// Returns whether the value is a customary code, as 99, 888, -9999 and 999.9 are.
bool IsCustomary(const ValueCount& value_count) {
  const std::string digits = absl::StrFormat("%.7g", std::abs(value_count.value));
  return digits.size() > 1 && digits[0] >= '7' && digits[1] == digits[0] &&
         digits.find_first_not_of({digits[0], '.'}) == std::string::npos;
}

bool LookLikeCodes(ValueCounts value_counts) {
  if (std::ranges::all_of(value_counts, IsCustomary)) return true;
  return std::ranges::all_of(value_counts, IsWhole, &ValueCount::value) &&
         value_counts.back().value - value_counts.front().value <= kCodeSpan;
}

bool IsZeroAndOne(ValueCounts value_counts) {
  return value_counts.size() == 2 && value_counts[0].value == 0 && value_counts[1].value == 1;
}

// How many of the smallest values are codes because they alone are negative.
int CountNegativeCodes(ValueCounts smallest) {
  const int count =
      std::ranges::count_if(smallest, [](const ValueCount& t) { return t.value < 0; });
  const auto could_be_code = [](const ValueCount& t) { return IsWhole(t.value) || IsCustomary(t); };
  if (count > kMostCodes || !std::ranges::all_of(smallest.first(count), could_be_code)) return 0;
  const ValueCounts rest = smallest.subspan(count);
  const bool stand_out =
      std::ssize(rest) > count * kValuesPerNegativeCode || (count == 1 && IsZeroAndOne(rest));
  return stand_out ? count : 0;
}

// How many of the smallest values are codes because a gap parts them from the rest, of which `last`
// is the largest.
int CountDistantCodes(ValueCounts smallest, double last) {
  const int values =
      std::ranges::count_if(smallest, [&](const ValueCount& t) { return t.value <= last; });
  for (int count = std::min(kMostCodes, values - 2); count > 0; --count) {
    const ValueCounts codes = smallest.first(count);
    const double gap = smallest[count].value - codes.back().value;
    const double range = last - smallest[count].value;
    if (gap * (values - count - 1) <= kCodeGaps * range || !LookLikeCodes(codes)) continue;
    const bool repeats = std::ranges::max(codes, {}, &ValueCount::count).count > 1;
    if (IsCustomary(codes.front())) return count;
    if (repeats && (gap > range || codes.front().value == 0)) return count;
    if (count == 1 && gap > kLoneCodeRanges * range) return count;
  }
  return 0;
}

bool AreLevels(ValueCounts value_counts) {
  int64_t cells = 0;
  int64_t repeating = 0;
  for (const ValueCount& value_count : value_counts) {
    cells += value_count.count;
    repeating += value_count.count > 1;
  }
  return 2 * repeating > std::ssize(value_counts) &&
         cells >= kCellsPerLevel * std::ssize(value_counts);
}

}  // namespace

Domain Domain::Flag() {
  Domain domain;
  domain.is_flag_ = true;
  return domain;
}

Domain Domain::Of(std::span<const double> cells, int64_t zeros, bool bounded) {
  Smallest smallest;
  Smallest negated;  // The largest values, with the opposite sign.
  int64_t fractions = 0;
  const auto add = [&](double value, int64_t count) {
    smallest.Add(value + 0.0, count);  // No value is the negative zero.
    negated.Add(-(value + 0.0), count);
    if (!IsWhole(value)) fractions += count;
  };
  if (zeros > 0) add(0, zeros);
  for (const double cell : cells) {
    if (!std::isnan(cell)) add(cell, 1);
  }
  const ValueCounts low = smallest.value_counts();
  const ValueCounts high = negated.value_counts();
  if (low.size() < 2) return {};
  // Any two cells have two values, so it takes a third to tell.
  if (low.size() == 2 && low[0].count + low[1].count > 2) return Flag();

  int low_codes = CountNegativeCodes(low);
  const int high_codes = CountDistantCodes(high, -low[low_codes].value);
  if (low_codes == 0) low_codes = CountDistantCodes(low, -high[high_codes].value);

  Domain domain;
  if (low.size() <= kMostLevels) {
    const ValueCounts ordinary = low.subspan(low_codes, low.size() - low_codes - high_codes);
    if (IsZeroAndOne(ordinary)) return Flag();
    if (AreLevels(ordinary)) {
      for (const ValueCount& level : ordinary) domain.levels_.push_back(level.value);
    }
  }
  const double least = domain.least_ = low[low_codes].value;
  const double most = domain.most_ = -high[high_codes].value;
  const auto add_code = [&](double value, int64_t count) {
    domain.codes_.push_back(value);
    if (!IsWhole(value)) fractions -= count;
  };
  for (int i = 0; i < low_codes; ++i) add_code(low[i].value, low[i].count);
  for (int i = high_codes - 1; i >= 0; --i) add_code(-high[i].value, high[i].count);
  if (low_codes > 0) domain.codes_below_ = std::midpoint(low[low_codes - 1].value, least);
  if (high_codes > 0) domain.codes_above_ = std::midpoint(-high[high_codes - 1].value, most);
  domain.is_whole_ = fractions == 0 && std::max(-least, most) < kAlwaysWhole;
  if (!bounded) return domain;

  if (least >= 0) {
    domain.lower_bound_ = 0;
    for (const double bound : kNaturalBounds) {
      if (most <= bound) domain.upper_bound_ = bound;
    }
  }
  if (most <= 0) domain.upper_bound_ = 0;
  // Ratings, months and capped amounts end where their cells do.
  if (domain.is_whole_ || low_codes > 0 || low[0].count > 1) domain.lower_bound_ = least;
  if (domain.is_whole_ || high_codes > 0 || high[0].count > 1) domain.upper_bound_ = most;
  return domain;
}

bool Domain::AllowsAnyNumber() const {
  return !is_flag_ && !is_whole_ && levels_.empty() && codes_.empty() &&
         lower_bound_ == -kInfinity && upper_bound_ == kInfinity;
}

std::optional<double> Domain::Step(double base, double neighbor, double step) const {
  if (std::isnan(base) || std::isnan(neighbor)) return std::nullopt;
  if (IsCode(base) || IsCode(neighbor)) return step < 0.5 ? base : neighbor;
  return Correct(std::lerp(base, neighbor, step));
}

std::optional<double> Domain::Add(double base, double noise) const {
  if (std::isnan(base)) return std::nullopt;
  return IsCode(base) ? base : Correct(base + noise);
}

std::optional<double> Domain::Correct(double value) const {
  if (!levels_.empty()) {
    const auto above = std::lower_bound(levels_.begin() + 1, levels_.end() - 1, value);
    return value < std::midpoint(above[-1], above[0]) ? above[-1] : above[0];
  }
  if (value < lower_bound_) return least_;
  if (value > upper_bound_) return most_;
  if (is_whole_) return std::round(value) + 0.0;  // Never the negative zero.
  return std::nullopt;
}

}  // namespace ballast::resample
