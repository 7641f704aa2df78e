#include "core/explain/survey.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/explain/feature_row.h"
#include "core/explain/raw_columns.h"
#include "core/model/one_hot.h"
#include "core/resample/generate/random.h"
#include "core/runtime/memory.h"

namespace ballast::explain {
namespace {

std::vector<int64_t> ChooseSample(int64_t rows, const Options& options) {
  const int64_t count = std::min(rows, options.sample_rows);
  const resample::Random random(options.seed, "sample");
  const auto start = [&](int64_t i) { return i * (rows / count) + i * (rows % count) / count; };
  std::vector<int64_t> sample(count);
  for (int64_t i = 0; i < count; ++i) {
    sample[i] = start(i) + random.At(resample::Purpose::kRow, i).Below(start(i + 1) - start(i));
  }
  return sample;
}

// Copies rows from several matrices of one layout.
class RowCollector {
 public:
  void Append(const kernels::MatrixView& from, int64_t row) {
    const FeatureRow values(from, row);
    for (size_t i = 0; i < values.values.size(); ++i) {
      values_.emplace_back() = values.values[i];
      if (from.sparse()) features_.emplace_back() = values.feature(i);
    }
    starts_.emplace_back() = values_.size();
    width_ = std::max(width_, from.columns);
    sparse_ = from.sparse();
  }

  int64_t rows() const { return std::ssize(starts_) - 1; }
  int64_t bytes() const {
    return values_.capacity() * sizeof(double) + features_.capacity() * sizeof(int32_t);
  }

  table::Matrix Finish() && {
    if (!sparse_) return {std::move(values_), rows(), width_};
    return {std::move(values_), std::move(features_), std::move(starts_), width_};
  }

 private:
  Buffer<double> values_;
  Buffer<int32_t> features_;
  Buffer<int64_t> starts_ = Buffer<int64_t>(1, 0);
  int64_t width_ = 0;
  bool sparse_ = false;
};

// Adds up each feature in row order, so that the sums do not depend on how the rows are cut.
class FeatureSums {
 public:
  void Add(const kernels::MatrixView& rows) {
    if (!rows.sparse()) dense_.resize(rows.columns);
    for (int64_t row = 0; row < rows.rows; ++row) {
      const FeatureRow values(rows, row);
      for (size_t i = 0; i < values.values.size(); ++i) {
        (rows.sparse() ? sparse_[values.feature(i)] : dense_[i]).Add(values.values[i]);
      }
    }
  }

  int64_t size() const { return dense_.size() + sparse_.size(); }

  void WriteMeans(int64_t rows, Survey& survey) const {
    std::vector<std::pair<int32_t, Sum>> sums(sparse_.begin(), sparse_.end());
    std::ranges::sort(sums, {}, &std::pair<int32_t, Sum>::first);
    for (size_t i = 0; i < dense_.size(); ++i) sums.emplace_back(i, dense_[i]);
    for (const auto& [feature, sum] : sums) {
      survey.features.push_back(feature);
      survey.means.push_back(sum.total / rows);
      survey.is_constant.push_back(sum.like_first == rows);
    }
  }

 private:
  struct Sum {
    void Add(double value) {
      total += value;
      if (like_first == 0) first = value;
      like_first += value == first ? 1 : 0;
    }

    double total = 0;
    double first = 0;
    int64_t like_first = 0;  // This counts the values that equal the first one.
  };

  std::vector<Sum> dense_;
  absl::flat_hash_map<int32_t, Sum> sparse_;
};

}  // namespace

int64_t Survey::bytes() const {
  const size_t numbers =
      scores.size() + 2 * means.size() + sample_rows.size() + sample_scores.size();
  return MatrixBytes(sample.view()) + numbers * sizeof(double);
}

absl::StatusOr<Survey> SurveyTable(FeatureScan& scan, Scorer& scorer, ScoreChoice choice,
                                   const Options& options, Runtime& runtime,
                                   const Progress& progress) {
  const int64_t rows = scan.rows();
  const int64_t count = scorer.count();
  Survey survey = {.choice = choice,
                   .mean_scores = std::vector<double>(count),
                   .sample_rows = ChooseSample(rows, options)};
  survey.scores.reserve(rows);
  RowCollector sample;
  FeatureSums sums;
  const table::FeatureEncoding& encoding = scan.mapping().encoding;
  const int64_t most_features =
      kMaxColumns + 1 + model::FeatureCount(encoding) - encoding.numeric_width();
  std::vector<double> scores;
  const auto take = [&](const table::Rows& block, const kernels::MatrixView& features) {
    const int64_t first = survey.scores.size();
    const double held =
        sample.bytes() + 2 * (block.bytes() + MatrixBytes(features)) +
        sizeof(double) * (rows + (block.size() + survey.sample_rows.size()) * count);
    RETURN_IF_ERROR(ReserveMemory(runtime, held,
                                  absl::StrCat("a sample of ", survey.sample_rows.size(), " rows"),
                                  "lower `sample_rows`"));
    scores.resize(block.size() * count);
    RETURN_IF_ERROR(
        scorer.Score(features, Scorer::Scale::kDecisions, scores,
                     progress.Part(1.0 * first / rows, 1.0 * (first + block.size()) / rows)));
    sums.Add(features);
    if (sums.size() > most_features) return TooManyColumns();
    for (int64_t i = 0; i < block.size(); ++i) {
      const auto own = std::span(scores).subspan(i * count, count);
      survey.scores.push_back(own[choice.Of(first + i)]);
      for (int64_t k = 0; k < count; ++k) survey.mean_scores[k] += own[k] / rows;
      const size_t next = sample.rows();
      if (next == survey.sample_rows.size() || survey.sample_rows[next] != first + i) continue;
      sample.Append(features, i);
      survey.sample_scores.insert(survey.sample_scores.end(), own.begin(), own.end());
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(scan.Run(std::nullopt, count * sizeof(double), take));
  sums.WriteMeans(rows, survey);
  survey.sample = std::move(sample).Finish();
  return survey;
}

}  // namespace ballast::explain
