#include "core/tune/race.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/model/validation/cross_validation.h"
#include "core/runtime/memory.h"
#include "core/runtime/step_runtime.h"
#include "core/tune/grid.h"

namespace ballast::tune {
namespace {

// Each sample is this many times as large as the last, and has this many times fewer candidates.
constexpr int kGrowth = 4;
constexpr int64_t kLeastSurvivors = 3;
// Fewer rows than these rank the candidates mostly by chance.
constexpr int64_t kLeastSampleRows = 3000;
constexpr int64_t kLeastMinorityRows = 250;  // Of the smaller of two classes.
constexpr int64_t kLeastRowsPerClass = 100;  // On average, among more classes.
// A sample has this many rows of every class that has them, so that folds and remedies still work.
constexpr int64_t kRowsOfRareClass = 25;
// The grid is widened at most this many times for each sample.
constexpr int kMostWidenings = 2;

// Returns by how much the first sample is smaller than the table. It is 1 if there is none.
int64_t FirstDivisor(const model::Examples& examples) {
  const table::Classes& classes = examples.classes;
  const int64_t rows = examples.rows.size();
  int64_t most = rows / std::max(kLeastSampleRows, classes.size() * kLeastRowsPerClass);
  if (classes.size() == 2) {
    most = std::min(most, std::ranges::min(classes.counts) / kLeastMinorityRows);
  }
  if (std::vector<int64_t> counts = examples.CountLabels(); !counts.empty()) {
    std::ranges::sort(counts);  // The median label stands for the smaller class.
    most = std::min(most, counts[counts.size() / 2] / kLeastMinorityRows);
  }
  int64_t divisor = 1;
  while (divisor * kGrowth <= most) divisor *= kGrowth;
  return divisor;
}

// Returns a stratified sample, in ascending order.
std::vector<int32_t> SampleRows(const model::Examples& examples, int64_t divisor, uint64_t seed) {
  std::vector<int32_t> all(examples.rows.size());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<int32_t> classes = StrataOf(examples);
  auto [others, rows] = svm::Folds(all, classes, divisor, seed)[0];
  if (classes.empty()) return rows;
  std::vector<int64_t> counts(std::ranges::max(classes) + 1);
  for (const int32_t row : rows) ++counts[classes[row]];
  for (const int32_t row : others) {
    if (counts[classes[row]]++ < kRowsOfRareClass) rows.push_back(row);
  }
  std::ranges::sort(rows);
  return rows;
}

model::RowGroups GroupsOf(std::span<const int32_t> rows, const model::RowGroups& all) {
  model::RowGroups groups;
  if (!all.instants.empty()) {
    for (const int32_t row : rows) groups.instants.push_back(all.instants[row]);
  }
  if (all.of_row.empty()) return groups;
  std::vector<int32_t> numbers(all.of_row.size(), -1);
  int32_t count = 0;
  for (const int32_t row : rows) {
    int32_t& number = numbers[all.of_row[row]];
    if (number < 0) number = count++;
    groups.of_row.push_back(number);
  }
  return groups;
}

class Race {
 public:
  Race(const Search& search, std::vector<Candidate> grid, Runtime& runtime)
      : search_(search),
        runtime_(runtime),
        grid_(std::move(grid)),
        tried_(grid_),
        running_(grid_),
        limits_(search.shared.limits) {
    limits_.keep_unconverged = true;  // Such a candidate is ranked last.
  }

  absl::StatusOr<SearchResult> Run() {
    const int64_t first = IsRaced(search_.options) ? FirstDivisor(search_.data.examples) : 1;
    for (int64_t divisor = first; divisor > 1; divisor /= kGrowth) {
      RETURN_IF_ERROR(RunSample(divisor));
    }
    ASSIGN_OR_RETURN(SearchResult result, Compare(search_.data, search_.splits, 1));
    std::vector<CandidateResult>& ranking = result.ranking;
    const bool has_winner = HasScore(ranking.front());
    ranking.insert(ranking.end(), dropped_.begin(), dropped_.end());
    std::stable_partition(ranking.begin() + 1, ranking.end(), [&](const CandidateResult& entry) {
      return has_winner && IsSound(entry);
    });
    return result;
  }

 private:
  bool HasScore(const CandidateResult& entry) const {
    return entry.scores.contains(search_.metric.key());
  }
  bool IsSound(const CandidateResult& entry) const {
    return entry.fault.empty() && HasScore(entry);
  }

  // A sample whose groups allow no useful folds, or on which no candidate works, drops none.
  absl::Status RunSample(int64_t divisor) {
    const model::TrainingData& data = search_.data;
    const std::vector<int32_t> rows = SampleRows(data.examples, divisor, search_.shared.seed);
    ASSIGN_OR_RETURN(model::Examples examples, data.examples.Take(rows, runtime_.pool()));
    const model::TrainingData sample = {.task = data.task,
                                        .examples = std::move(examples),
                                        .columns = data.columns,
                                        .source_rows = data.source_rows,
                                        .is_libsvm_text = data.is_libsvm_text};
    const absl::StatusOr<model::Splits> splits = MakeSplits(
        sample.examples, GroupsOf(rows, search_.groups),
        {search_.shared.type, search_.options.folds, search_.options.repeats, search_.shared.seed});
    const auto is_useful = [](const model::FoldInfo& split) {
      return split.trains_on_two && split.holds_out_two;
    };
    if (!splits.ok() || !std::ranges::all_of(splits->list, is_useful)) return absl::OkStatus();
    ASSIGN_OR_RETURN(const SearchResult result, Compare(sample, *splits, divisor));
    if (IsSound(result.ranking.front())) DropAllButTheBest(result.ranking);
    return absl::OkStatus();
  }

  // Cross-validates the running candidates, and those that widening adds to them.
  absl::StatusOr<SearchResult> Compare(const model::TrainingData& data, const model::Splits& splits,
                                       int64_t divisor) {
    SearchResult result = {.scoreboard = std::make_unique<Scoreboard>(data.examples, splits)};
    Scoreboard& scoreboard = *result.scoreboard;
    for (int widenings = 0; scoreboard.size() < std::ssize(running_); ++widenings) {
      const int first = scoreboard.size();
      const auto added = std::span(running_).subspan(first);
      // A sample, or a few more candidates, would only repeat the warnings of all the rows.
      StepRuntime::Options step;
      if (divisor > 1 || widenings > 0) step.warn = [](const std::string& /*message*/) {};
      if (divisor > 1) {
        step.operations_ahead =
            search_.operations_per_fit * kLeastSurvivors * search_.splits.list.size();
      }
      ASSIGN_OR_RETURN(step.held_bytes, ReserveScores(data.examples.rows, divisor > 1));
      StepRuntime runtime(runtime_, std::move(step));
      scoreboard.Add(added);
      const model::CrossValidation folds = {
          .data = data,
          .balance = search_.options.train.balance,
          .solver = search_.shared,
          .splits = splits,
          .grid = added,
          .limits = limits_,
          .operations_per_fit = search_.operations_per_fit / divisor / divisor};
      const auto take = [&](int split, const model::Fold& fold, model::Trial trial) {
        trial.candidate += first;
        scoreboard.Take(split, fold, std::move(trial));
      };
      ASSIGN_OR_RETURN(const double seconds, folds.Run(runtime, take));
      limits_ = model::LimitsAfter(limits_, seconds);
      ASSIGN_OR_RETURN(result.ranking,
                       scoreboard.Rank(search_.metric, search_.shared.tolerance, runtime_));
      const CandidateResult& best = result.ranking.front();
      if (!IsRaced(search_.options) || widenings == kMostWidenings || !IsSound(best)) break;
      for (const Candidate& next : Widen(best.candidate, grid_, tried_)) {
        tried_.push_back(next);
        running_.push_back(next);
      }
    }
    return result;
  }

  // Returns the bytes that stay in memory while the running candidates are compared on `rows`.
  absl::StatusOr<int64_t> ReserveScores(const table::Rows& rows, bool is_sample) const {
    const int64_t bytes = search_.data.examples.rows.bytes() + (is_sample ? rows.bytes() : 0) +
                          rows.size() * running_.size() * search_.options.repeats *
                              Scoreboard::kBytesPerPrediction *
                              std::max(search_.data.examples.label_count(), 1);
    // The folds need at least as much again.
    RETURN_IF_ERROR(ReserveMemory(
        runtime_, 2.0 * bytes,
        absl::StrCat(rows.size(), " rows and their scores by ", running_.size(), " candidates"),
        "use fewer rows or candidates"));
    return bytes;
  }

  // Linear candidates score much alike, and best on few rows, so they get only some of the places.
  // Each remedy that the user listed keeps its best candidate, so that all are compared in the end.
  void DropAllButTheBest(const std::vector<CandidateResult>& ranking) {
    const int64_t places = std::max(kLeastSurvivors, CeilDiv(ranking.size(), kGrowth));
    const int64_t linear_places = std::max<int64_t>(places / kGrowth, 1);
    std::vector<CandidateResult> dropped;
    std::vector<Candidate> kept;
    for (const CandidateResult& entry : ranking) {
      const Candidate& candidate = entry.candidate;
      const bool has_place =
          std::ssize(kept) < places &&
          (!candidate.linear || std::ranges::count(kept, true, &Candidate::linear) < linear_places);
      const bool is_first_of_remedy =
          ListsOwnRemedies(search_.options) &&
          std::ranges::count(kept, candidate.remedy, &Candidate::remedy) == 0;
      if (IsSound(entry) && (has_place || is_first_of_remedy)) {
        kept.push_back(candidate);
      } else {
        dropped.push_back(entry);
      }
    }
    dropped_.insert(dropped_.begin(), dropped.begin(), dropped.end());
    std::erase_if(running_,
                  [&](const Candidate& each) { return std::ranges::count(kept, each) == 0; });
  }

  const Search& search_;
  Runtime& runtime_;
  const std::vector<Candidate> grid_;
  std::vector<Candidate> tried_;
  std::vector<Candidate> running_;
  std::vector<CandidateResult> dropped_;  // The latest to be dropped come first.
  svm::Limits limits_;                    // What is left of them.
};

}  // namespace

absl::StatusOr<SearchResult> RunSearch(const Search& search, std::vector<Candidate> grid,
                                       Runtime& runtime) {
  return Race(search, std::move(grid), runtime).Run();
}

}  // namespace ballast::tune
