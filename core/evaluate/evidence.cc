#include "core/evaluate/evidence.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "core/evaluate/near_copies.h"
#include "core/evaluate/rounded_segments.h"
#include "core/evaluate/segments.h"

namespace ballast::evaluate {
namespace {

using kernels::MatrixView;
using kernels::Points;

// Looking among the neighbours of one query costs about as much as passing this many rows.
constexpr int64_t kRowsPerNeighborhood = 2000;
constexpr int64_t kMinQueries = 32;
constexpr int64_t kMaxQueries = 512;
// If that settles nothing, the class with the most Significance is tested again with more queries,
// if it has this much.
constexpr double kSignificanceWorthRetest = 4;
constexpr int64_t kRetestFactor = 6;

// For each of kBands, a generous bound on how often a pair within the band fits by chance. It
// holds once for each column but the first, which is counted for segments long in kManyColumns.
constexpr std::array<double, kBands.size()> kChanceOfFit = {0.55, 0.18, 0.05, 0.01};
constexpr int kManyColumns = 4;
// Chance fits multiply with the pairs that are tried, while a row's parents are among the first.
constexpr std::array<int, 4> kPairLimits = {3, 15, 100, std::numeric_limits<int>::max()};
// The Significance that fits must reach beside near misses, and beside the fits of another class.
constexpr double kSignificanceOverChance = 13;
constexpr double kSignificanceOverControl = 7;
constexpr double kMaxMissesPerFit = 1.5;
// The share of rows that fit beyond chance must be this large, and this many times the other's.
constexpr double kMinShare = 0.015;
constexpr double kRatioOverControl = 3;
constexpr size_t kMaxGrowth = 3;
// A class lies along curves if this share of its rows do.
constexpr double kCurveShare = 0.3;
// Columns that are linear functions of each other put real rows on lines too, but parallel ones.
constexpr int kMinDirections = 3;
// Segments that branch from this many rows need no comparison with another class, which may have
// been oversampled too.
constexpr int kConclusiveBranchPoints = 6;

// Rounded rows are weaker evidence. They are looked for in a class whose size is within these
// multiples of the largest other's, and this share of it must fit, this many times its far decoys'.
constexpr double kMinRoundedSize = 0.25;
constexpr double kMaxRoundedSize = 1.25;
constexpr double kMinRoundedShare = 0.15;
constexpr double kRatioOverDecoys = 1.5;
// If more of its fits are evenly spaced, the class is made of series.
constexpr double kMaxEvenShare = 0.6;

// Interpolation puts this share of the fits' labels between those of their segments' ends.
constexpr double kMinShareOfLabelsBetween = 0.8;
// A third of a regression's rows holds noisy copies if this share of it does, and far less of
// another.
constexpr double kMinNearCopyShare = 0.7;
// The last rows were made from earlier ones if this share of them is close to one, and that is this
// many times the share of the earlier ones.
constexpr double kMinCloseShare = 0.4;
constexpr double kRatioOverEarlier = 1.5;

// Minus the logarithm of Chernoff's bound on the probability of so many successes or more.
double Significance(int64_t successes, int64_t trials, double chance) {
  const double share = static_cast<double>(successes) / trials;
  if (!(share > chance)) return 0;
  const double of_failures = share < 1 ? (1 - share) * std::log((1 - share) / (1 - chance)) : 0;
  return trials * (share * std::log(share / chance) + of_failures);
}

// The segments of some queries that meet a Criterion.
struct FitCounts {
  int64_t queries = 0;
  int64_t near_misses = 0;
  std::vector<const Segment*> fits;
  std::vector<int64_t> fitting;  // The query of each fit.
  double excess = 0;        // The share of the queries that fit, less what the near misses explain.
  double significance = 0;  // Of the fits beside the near misses.
};

// Which segments count.
struct Criterion {
  FitCounts Count(std::span<const Segments> queries) const {
    FitCounts counts = {.queries = std::ssize(queries)};
    for (int64_t i = 0; i < counts.queries; ++i) {
      const std::optional<Segment>& segment = queries[i].by_band[band];
      if (!segment || segment->pairs_tried >= pair_limit ||
          segment->long_columns < min_long_columns)
        continue;
      if (segment->fits) {
        counts.fits.push_back(&*segment);
        counts.fitting.push_back(i);
      } else {
        ++counts.near_misses;
      }
    }
    const int64_t fits = std::ssize(counts.fits);
    const double chance =
        std::pow(kChanceOfFit[band], min_long_columns >= kManyColumns ? kManyColumns - 1 : 1);
    counts.significance = Significance(fits, fits + counts.near_misses, chance);
    counts.excess = (fits - counts.near_misses / (kBands[band] - 1)) / counts.queries;
    return counts;
  }

  size_t band = 0;
  int min_long_columns = 0;
  int pair_limit = 0;
};

// The strictest come first, because their examples are the least likely to be chance.
std::vector<Criterion> AllCriteria() {
  std::vector<Criterion> criteria;
  for (size_t band = kBands.size(); band-- > 0;) {
    for (const int columns : {kManyColumns, 0}) {
      for (const int limit : kPairLimits | std::views::reverse)
        criteria.push_back({band, columns, limit});
    }
  }
  return criteria;
}

bool HaveDirections(std::span<const Segment* const> segments, int count) {
  std::vector<const Segment*> distinct;
  for (const Segment* segment : segments) {
    const auto parallel = [&](const Segment* other) { return segment->IsParallelTo(*other); };
    if (std::ranges::none_of(distinct, parallel)) distinct.push_back(segment);
    if (std::ssize(distinct) == count) return true;
  }
  return false;
}

// The rows at which segments of different directions end, as those from one real row do.
int64_t CountBranchPoints(std::span<const Segment* const> segments) {
  std::map<int64_t, std::vector<const Segment*>> by_end;
  for (const Segment* segment : segments) {
    for (const int64_t end : {segment->from, segment->to}) by_end[end].push_back(segment);
  }
  return std::ranges::count_if(by_end,
                               [](const auto& end) { return HaveDirections(end.second, 2); });
}

// The share of the trials that fit, which is never taken for 0 or 1.
double ShareOfFits(int64_t fits, int64_t trials) { return (fits + 1.0) / (trials + 2); }
double ShareOfFits(const FitCounts& counts) {
  return ShareOfFits(std::ssize(counts.fits), counts.queries);
}

bool Exceeds(const FitCounts& suspect, const FitCounts& control) {
  return suspect.excess >= kRatioOverControl * control.excess &&
         Significance(std::ssize(suspect.fits), suspect.queries, ShareOfFits(control)) >=
             kSignificanceOverControl;
}

// Real rows may lie along lines or curves, as those of a time series do, but then the rows of every
// class do. Oversampling leaves a class alone, so the control is the other one whose rows fit
// least.
const ClassPoints* ChooseControl(std::span<const ClassPoints> classes, const ClassPoints& suspect,
                                 const Criterion& criterion) {
  const ClassPoints* control = nullptr;
  double least = 1;
  for (const ClassPoints& other : classes) {
    const double share = ShareOfFits(criterion.Count(other.segments));
    if (&other == &suspect || share >= least) continue;
    control = &other;
    least = share;
  }
  return control;
}

// Unknown if the rows are too few to trace a curve, or most of them show no shape.
std::optional<bool> LiesAlongCurves(const ClassPoints& one) {
  const int64_t on = std::ranges::count(one.segments, std::optional(true), &Segments::on_curve);
  const int64_t off = std::ranges::count(one.segments, std::optional(false), &Segments::on_curve);
  if (on + off < kMinQueries / 2 || 2 * (on + off) <= std::ssize(one.segments)) return std::nullopt;
  return on >= kCurveShare * (on + off);
}

// The suspect's fits, if they show that it was oversampled.
std::optional<FitCounts> SignificantFits(const Points& points, std::span<const ClassPoints> classes,
                                         const ClassPoints& suspect, ThreadPool& pool) {
  // A control's rows may be too few to trace a line, so they are also tried among the suspect's.
  std::map<const ClassPoints*, std::vector<Segments>> among_suspects;
  for (const Criterion& criterion : AllCriteria()) {
    FitCounts counts = criterion.Count(suspect.segments);
    if (counts.excess < kMinShare ||
        std::ssize(counts.fits) * kMaxMissesPerFit < counts.near_misses ||
        counts.significance < kSignificanceOverChance ||
        !HaveDirections(counts.fits, kMinDirections)) {
      continue;
    }
    const ClassPoints* const control = ChooseControl(classes, suspect, criterion);
    const bool coarse = kBands[criterion.band] < kFineBand;
    // Coarse fits are weak evidence. A class that dwarfs the control has seldom been oversampled.
    if (coarse && (control == nullptr || suspect.rows.size() > kMaxGrowth * control->rows.size())) {
      continue;
    }
    // Many rows on each segment look like a curve too, so the control decides if it can. One that
    // shows no shape can hide only a coarse curve.
    std::optional<bool> curves = LiesAlongCurves(control != nullptr ? *control : suspect);
    if (!curves && coarse) curves = LiesAlongCurves(suspect);
    if (curves.value_or(false)) continue;
    if (criterion.band == kBands.size() - 1 &&
        CountBranchPoints(counts.fits) >= kConclusiveBranchPoints) {
      return counts;
    }
    if (control == nullptr || !Exceeds(counts, criterion.Count(control->segments))) continue;
    std::vector<Segments>& crossed = among_suspects[control];
    if (crossed.empty()) crossed = FindSegments(points, control->queries, suspect.rows, pool);
    if (Exceeds(counts, criterion.Count(crossed))) return counts;
  }
  return std::nullopt;
}

std::vector<Evidence> CollectEvidence(const Points& points, std::span<const ClassPoints> classes,
                                      ThreadPool& pool) {
  std::vector<Evidence> found;
  for (const ClassPoints& suspect : classes) {
    const std::optional<FitCounts> counts = SignificantFits(points, classes, suspect, pool);
    if (!counts) continue;
    Evidence& matches = found.emplace_back(&suspect, counts->queries, std::ssize(counts->fits));
    for (size_t i = 0; i < counts->fits.size(); ++i) {
      const Segment& segment = *counts->fits[i];
      matches.all.push_back({suspect.queries[counts->fitting[i]], segment.from, segment.to});
    }
    matches.example = matches.all.back();
  }
  return found;
}

void Test(const Points& points, int64_t queries, ClassPoints& one, ThreadPool& pool) {
  std::vector<int64_t> sample =
      SampleDistinct(points.values, one.rows, std::min(queries, kMaxQueries));
  if (sample == one.queries) return;
  one.queries = std::move(sample);
  one.segments = FindSegments(points, one.queries, one.rows, pool);
}

// The indices of the likeliest suspect and its control, or none.
std::vector<int64_t> WorthRetesting(std::span<const ClassPoints> classes) {
  const ClassPoints* likeliest = nullptr;
  Criterion best;
  double most = kSignificanceWorthRetest;
  for (const Criterion& criterion : AllCriteria()) {
    for (const ClassPoints& suspect : classes) {
      const FitCounts counts = criterion.Count(suspect.segments);
      if (counts.significance <= most || !HaveDirections(counts.fits, 2)) continue;
      most = counts.significance;
      likeliest = &suspect;
      best = criterion;
    }
  }
  if (likeliest == nullptr) return {};
  std::vector<int64_t> indices = {likeliest - classes.data()};
  if (const ClassPoints* control = ChooseControl(classes, *likeliest, best)) {
    indices.push_back(control - classes.data());
  }
  return indices;
}

// How many queries of a class its part of a budget of cells pays for.
int64_t AffordableQueries(const Points& points, std::span<const ClassPoints> classes,
                          const ClassPoints& one, int64_t budget) {
  // A step through two sparse rows costs several of those through dense ones.
  constexpr int64_t kSparseCost = 8;
  const MatrixView& numbers = points.values;
  const int64_t cells_per_row =
      (1 + numbers.stored_values() / numbers.rows) * (numbers.sparse() ? kSparseCost : 1);
  const int64_t rows_per_class = budget / cells_per_row / std::ssize(classes);
  return rows_per_class / (std::ssize(one.rows) + kRowsPerNeighborhood);
}

// Returns whether the suspect's rows fit `ratio` times as often as `fits` of `trials`, and not by
// chance.
bool FitsMoreOften(const RoundedFits& suspect, int64_t fits, int64_t trials, double ratio) {
  const double chance = ShareOfFits(fits, trials);
  return suspect.fits >= ratio * chance * suspect.queries &&
         Significance(suspect.fits, suspect.queries, chance) >= kSignificanceOverChance;
}

// A class must fit more often than its own decoys do, and than the largest other class. That one
// is about as large or larger, so its rows are not too few to show the same shape.
std::vector<Evidence> FindByRoundedSegments(const Points& points,
                                            std::span<const ClassPoints> classes, int64_t budget,
                                            ThreadPool& pool) {
  if (points.values.sparse()) return {};
  std::map<const ClassPoints*, RoundedFits> counted;
  const auto count = [&](const ClassPoints& one) -> const RoundedFits& {
    const auto [entry, is_new] = counted.try_emplace(&one);
    const int64_t queries = AffordableQueries(points, classes, one, budget) *
                            points.values.columns / (points.values.columns + points.code_columns);
    if (is_new && queries >= kMinQueries) {
      entry->second = CountRoundedFits(points, DistinctByHash(points, one.rows, pool),
                                       std::min(queries, kMaxQueries), pool);
    }
    return entry->second;
  };
  std::vector<Evidence> found;
  for (const ClassPoints& suspect : classes) {
    size_t largest = 0;
    for (const ClassPoints& other : classes) {
      if (&other != &suspect) largest = std::max(largest, other.rows.size());
    }
    const double size = suspect.rows.size();
    if (size < kMinRoundedSize * largest || size > kMaxRoundedSize * largest) continue;
    const RoundedFits& own = count(suspect);
    if (own.fits <= own.near_decoy_fits || own.fits < kMinRoundedShare * own.queries ||
        own.evenly_spaced > kMaxEvenShare * own.fits ||
        !FitsMoreOften(own, own.far_decoy_fits, own.queries, kRatioOverDecoys)) {
      continue;
    }
    const auto is_exceeded = [&](const ClassPoints& control) {
      return &control != &suspect && control.rows.size() == largest &&
             FitsMoreOften(own, count(control).fits, count(control).queries, kRatioOverControl);
    };
    if (std::ranges::none_of(classes, is_exceeded)) continue;
    found.push_back(
        {.of = &suspect, .queries = own.queries, .fits = own.fits, .example = own.example});
  }
  return found;
}

std::vector<Evidence> FindBySegments(const Points& points, std::span<ClassPoints> classes,
                                     int64_t budget, ThreadPool& pool) {
  pool.ForRanges(std::ssize(classes), 1, [&](int64_t index, int64_t /*end*/) {
    ClassPoints& one = classes[index];
    Test(points, std::max(AffordableQueries(points, classes, one, budget), kMinQueries), one, pool);
  });
  std::vector<Evidence> found = CollectEvidence(points, classes, pool);
  if (!found.empty()) return found;

  const std::vector<int64_t> again = WorthRetesting(classes);
  if (again.empty()) return {};
  for (const int64_t index : again) {
    Test(points, kRetestFactor * std::ssize(classes[index].queries), classes[index], pool);
  }
  return CollectEvidence(points, classes, pool);
}

// An interpolated row's label lies between its parents'. A row of a straight series in time has a
// label of its own.
bool HasInterpolatedLabels(const Evidence& evidence, std::span<const double> labels) {
  const int64_t between = std::ranges::count_if(evidence.all, [&](const auto& rows) {
    const auto [low, high] = std::minmax(labels[rows[1]], labels[rows[2]]);
    return low <= labels[rows[0]] && labels[rows[0]] <= high;
  });
  return between >= kMinShareOfLabelsBetween * evidence.fits;
}

}  // namespace

std::vector<Evidence> FindOversampled(LabelledPoints& read, int64_t budget, ThreadPool& pool) {
  if (read.classes.empty()) return {};
  std::vector<Evidence> found = FindBySegments(read.points(), read.classes, budget, pool);
  return found.empty() ? FindByRoundedSegments(read.points(), read.classes, budget / 2, pool)
                       : found;
}

std::optional<Evidence> FindInterpolatedThird(LabelledPoints& read, int64_t budget,
                                              ThreadPool& pool) {
  for (Evidence& found : FindBySegments(read.points(), read.classes, budget, pool)) {
    if (HasInterpolatedLabels(found, read.labels)) return std::move(found);
  }
  return std::nullopt;
}

// Rows that are measured again and again are near copies too, but then those of every third are.
std::optional<Evidence> FindNoisyThird(const LabelledPoints& read, ThreadPool& pool) {
  const MatrixView numbers = read.numbers.view();
  if (numbers.sparse()) return std::nullopt;
  std::vector<Evidence> thirds;
  for (const ClassPoints& one : read.classes) {
    if (std::ssize(one.queries) < kMinQueries) continue;
    Evidence& third = thirds.emplace_back(&one, std::ssize(one.queries));
    const auto copies = FindNearCopies(numbers, one.queries, one.rows, pool);
    for (size_t i = 0; i < copies.size(); ++i) {
      if (!copies[i]) continue;
      ++third.fits;
      third.example = {one.queries[i], *copies[i]};
    }
  }
  if (thirds.empty()) return std::nullopt;
  const auto share = [](const Evidence& of) { return ShareOfFits(of.fits, of.queries); };
  const auto [control, suspect] = std::ranges::minmax(thirds, {}, share);
  if (share(suspect) < std::max(kMinNearCopyShare, kRatioOverControl * share(control)) ||
      Significance(suspect.fits, suspect.queries, share(control)) < kSignificanceOverChance) {
    return std::nullopt;
  }
  return suspect;
}

std::optional<AppendedRows> FindAppendedRows(const LabelledPoints& read, ThreadPool& pool) {
  std::optional<AppendedRows> found = ExamineAppendedRows(read, pool);
  if (!found) return std::nullopt;
  const CloseRows& own = found->appended;
  const double chance = ShareOfFits(found->earlier.fits, found->earlier.queries);
  if (own.fits < std::max(kMinCloseShare, kRatioOverEarlier * chance) * own.queries ||
      Significance(own.fits, own.queries, chance) < kSignificanceOverChance) {
    return std::nullopt;
  }
  return found;
}

}  // namespace ballast::evaluate
