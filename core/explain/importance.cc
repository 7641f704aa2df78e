#include "core/explain/importance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/cancellation.h"
#include "base/number_text.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/evaluate/class_scores.h"
#include "core/evaluate/measures.h"
#include "core/resample/generate/random.h"
#include "core/runtime/memory.h"
#include "core/table/messages.h"

namespace ballast::explain {
namespace {

// The first of each is the default.
constexpr std::array<std::string_view, 2> kClassMetrics = {"roc_auc", "average_precision"};
constexpr std::array<std::string_view, 4> kNumberMetrics = {
    "root_mean_squared_error", "mean_squared_error", "mean_absolute_error", "r2"};

// With fewer rows of a class than this, a larger sample is worth a warning.
constexpr int64_t kFewRows = 50;
// A row's score, its place in their ranking, and its point on the curve.
constexpr double kBytesPerMeasuredRow = 64;

// Measures scores of the sample's rows against their labels.
class SampleLabels {
 public:
  SampleLabels(const Survey& survey, const Labels& labels) : count_(survey.mean_scores.size()) {
    for (int64_t i = 0; i < std::ssize(survey.sample_rows); ++i) {
      const int64_t row = survey.sample_rows[i];
      if (!labels.classes.empty() && labels.classes[row] != table::kMissing) {
        own_.classes.push_back(labels.classes[row]);
        rows_.push_back(i);
      } else if (!labels.numbers.empty() && !std::isnan(labels.numbers[row])) {
        own_.numbers.push_back(labels.numbers[row]);
        rows_.push_back(i);
      }
    }
  }

  int64_t rows() const { return rows_.size(); }

  // Returns the rows of the smallest class that has any, or nothing for a regression.
  std::optional<int64_t> SmallestClass() const {
    std::vector<int64_t> sizes(count_ + 1);
    for (const int32_t label : own_.classes) ++sizes[label];
    std::erase(sizes, 0);
    return sizes.empty() ? std::nullopt : std::optional(std::ranges::min(sizes));
  }

  // `scores` is row-major, for the whole sample. It is thread-safe.
  evaluate::Measures Measure(std::span<const double> scores) const {
    if (rows_.empty()) return {};
    std::vector<double> labelled;
    labelled.reserve(rows_.size() * count_);
    for (const int64_t row : rows_) {
      std::ranges::copy(scores.subspan(row * count_, count_), std::back_inserter(labelled));
    }
    return own_.classes.empty() ? evaluate::MeasureEstimates(own_.numbers, labelled)
                                : evaluate::MeasureClassScores(own_.classes, labelled, count_);
  }

 private:
  const int64_t count_;
  std::vector<int64_t> rows_;  // Those of the sample that have a label.
  Labels own_;
};

// Sets the metric, its baseline and its rows.
absl::Status ChooseMetric(const Labels& all, const SampleLabels& labels,
                          const evaluate::Measures& measures, const Options& options,
                          Runtime& runtime, Importances& result) {
  const std::string_view usual = all.classes.empty() ? kNumberMetrics[0] : kClassMetrics[0];
  result.metric = options.metric.empty() ? usual : options.metric;
  if (result.metric == kScoreChange) return absl::OkStatus();
  const bool is_sampled = options.sample_rows < std::ssize(all.classes) + std::ssize(all.numbers);
  const std::string_view advice = is_sampled ? "; raise `sample_rows`" : "";
  if (const auto found = measures.find(result.metric); found != measures.end()) {
    result.baseline = found->second;
    result.rows = labels.rows();
    if (is_sampled && labels.SmallestClass().value_or(kFewRows) < kFewRows) {
      runtime.Warn(absl::StrCat("the importances are rough, because their sample holds only ",
                                table::Count(*labels.SmallestClass(), "row"), " of one class",
                                advice));
    }
    return absl::OkStatus();
  }
  const std::string fault =
      absl::StrCat(result.metric, " cannot be measured, because ",
                   labels.rows() == 0 ? "no row has a label" : "the labels do not differ",
                   is_sampled ? " in the sample" : "");
  if (!options.metric.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        fault, "; give rows with labels that differ, or use `metric=", kScoreChange, "`"));
  }
  if (labels.rows() > 0) {
    runtime.Warn(absl::StrCat(fault, ", so importance is the change in the score", advice));
  }
  result.metric = kScoreChange;
  return absl::OkStatus();
}

// The scores that shuffling one column has changed.
struct Changes {
  std::vector<int32_t> rows;
  std::vector<double> scores;  // Row-major.
};

// Returns how much worse the changes make the metric.
double Worsening(const Survey& survey, const SampleLabels& labels, const Importances& before,
                 std::span<const double> scores, const Changes& changes) {
  if (changes.rows.empty()) return 0;
  const int64_t count = survey.mean_scores.size();
  if (!before.baseline) {
    double sum = 0;
    for (size_t i = 0; i < changes.rows.size(); ++i) {
      const int64_t score = survey.choice.Of(survey.sample_rows[changes.rows[i]]);
      sum += std::abs(changes.scores[i * count + score] - scores[changes.rows[i] * count + score]);
    }
    return sum / before.rows;
  }
  std::vector<double> changed(scores.begin(), scores.end());
  for (size_t i = 0; i < changes.rows.size(); ++i) {
    std::copy_n(&changes.scores[i * count], count, &changed[changes.rows[i] * count]);
  }
  const double after = labels.Measure(changed).at(before.metric);
  return before.metric.ends_with("_error") ? after - *before.baseline : *before.baseline - after;
}

// Returns a shuffle of the rows for each repeat, one after another.
std::vector<int32_t> Shuffles(int64_t rows, const Options& options) {
  const resample::Random random(options.seed, "shuffles");
  std::vector<int32_t> shuffles(options.repeats * rows);
  for (int32_t repeat = 0; repeat < options.repeats; ++repeat) {
    const std::span<int32_t> own = std::span(shuffles).subspan(repeat * rows, rows);
    std::iota(own.begin(), own.end(), 0);
    for (int64_t i = 1; i < rows; ++i) {
      std::swap(own[i], own[random.At(resample::Purpose::kRow, i, repeat).Below(i + 1)]);
    }
  }
  return shuffles;
}

absl::Status ReserveChanges(const kernels::MatrixView& sample, int64_t columns, int64_t scores,
                            const Options& options, Runtime& runtime) {
  const double changed = std::min(2.0 * sample.stored_values(), 1.0 * sample.rows * columns);
  const double per_thread = sample.rows * (kBytesPerMeasuredRow + 2.0 * scores * sizeof(double));
  // A list that grows may take twice its size.
  const double bytes =
      2 * changed * (sizeof(int32_t) + scores * sizeof(double)) +
      per_thread * runtime.pool().threads() +
      1.0 * options.repeats * (sample.rows * sizeof(int32_t) + columns * sizeof(double));
  return ReserveMemory(
      runtime, bytes,
      absl::StrCat("the scores of ", FormatCount(sample.rows), " rows with each of ",
                   FormatCount(columns), " columns shuffled"),
      "lower `sample_rows`");
}

}  // namespace

absl::Status CheckMetric(const model::Model& model, const std::string& metric) {
  std::span<const std::string_view> known = kClassMetrics;
  if (svm::IsRegressor(model.machine.type)) known = kNumberMetrics;
  if (metric.empty() || metric == kScoreChange || std::ranges::count(known, metric) > 0) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("for this model, `metric` must be ",
                                                 absl::StrJoin(known, ", "), " or ", kScoreChange,
                                                 ", not ", Quoted(metric)));
}

absl::StatusOr<Importances> MeasureImportances(const Survey& survey, const Labels& labels,
                                               const RawColumns& columns, Scorer& scorer,
                                               MixedRowScorer& mixer, const Options& options,
                                               Runtime& runtime, const Progress& progress) {
  const kernels::MatrixView sample = survey.sample.view();
  const int64_t count = scorer.count();
  RETURN_IF_ERROR(ReserveChanges(sample, columns.size(), count, options, runtime));
  const SampleLabels own(survey, labels);
  std::vector<double> scores(sample.rows * count);
  RETURN_IF_ERROR(scorer.Score(sample, Scorer::Scale::kVotes, scores, progress.Part(0, 0)));
  Importances result = {.rows = sample.rows};
  RETURN_IF_ERROR(ChooseMetric(labels, own, own.Measure(scores), options, runtime, result));
  if (!result.baseline) scores = survey.sample_scores;

  // Within a repeat all the columns are shuffled alike, but each on its own.
  const std::vector<int32_t> shuffles = Shuffles(sample.rows, options);
  std::vector<Changes> changes(columns.size());
  std::vector<std::vector<double>> found(columns.size());
  const auto use = [&](int64_t index, std::span<const int32_t> differing,
                       std::span<const double> mixed) {
    for (size_t i = 0; i < differing.size(); ++i) {
      Changes& of_column = changes[differing[i]];
      of_column.rows.push_back(index % sample.rows);
      std::ranges::copy(mixed.subspan(i * count, count), std::back_inserter(of_column.scores));
    }
    if ((index + 1) % sample.rows != 0) return absl::OkStatus();
    return runtime.pool().ForEach(columns.size(), [&](int64_t column) {
      found[column].push_back(
          Worsening(survey, own, result, scores, std::exchange(changes[column], {})));
      return CheckCancelled();
    });
  };
  const Mixing mixing = {
      .scale = result.baseline ? Scorer::Scale::kVotes : Scorer::Scale::kDecisions,
      .bases = sample,
      .donors = sample,
      .pairs = std::ssize(shuffles),
      .pair = [&](int64_t index) -> Mixing::Pair {
        return {.base = index % sample.rows, .donor = shuffles[index]};
      }};
  RETURN_IF_ERROR(mixer.Run(mixing, progress, use));

  for (const std::vector<double>& repeats : found) {
    const double mean = std::accumulate(repeats.begin(), repeats.end(), 0.0) / options.repeats;
    double squares = 0;
    for (const double value : repeats) squares += (value - mean) * (value - mean);
    result.means.push_back(mean);
    result.deviations.push_back(std::sqrt(squares / (options.repeats - 1)));
  }
  return result;
}

}  // namespace ballast::explain
