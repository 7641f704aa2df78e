// Estimates Shapley values from random orders of the columns (Strumbelj and Kononenko, 2010). Each
// order turns a background row into the explained row one column at a time, and credits each column
// with the change in the score. Three things lower the variance:
//
// - Each order is also followed in reverse, which makes the interactions of two columns exact.
// - The background rows are spread evenly over the ranks of the table's scores, and have nearly its
//   means. Most of the variance would otherwise come from the differences between those means.
// - A column's true Shapley values have the mean 0 over the table, since exchanging a row with its
//   background negates them. So the mean that a background gives over the table is that
//   background's own error, which is measured once and subtracted from every row.
//
// The estimate is the mean of a few independent replicates, whose spread gives its variance.

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/explain/background.h"
#include "core/explain/shapley.h"
#include "core/resample/generate/random.h"
#include "core/svm/work_limit.h"

namespace ballast::explain {
namespace {

using resample::Purpose;
using resample::Random;

constexpr int64_t kReplicates = 4;
// The error of each replicate's background is measured on at least this many rows, or else on every
// row against each of its own.
constexpr int64_t kLeastCentringRows = 2048;
constexpr int64_t kLeastCentringRowsPerBackground = 32;

// By default the rows get as many permutations as this many multiply-adds allow, within the limits.
constexpr double kDefaultOperations = 1e11;
constexpr double kOperationsPerMixedRow = 2e4;  // The cost of building one and handing it over.
constexpr double kLeastDefaultPermutations = 64;
constexpr double kMostDefaultPermutations = 4096;

// These two are for one replicate.
int64_t BackgroundRows(int32_t permutations) { return CeilDiv(permutations, 2 * kReplicates); }
int64_t CentringRows(int64_t background, const Survey& survey) {
  const int64_t each =
      std::max(CeilDiv(kLeastCentringRows, background), kLeastCentringRowsPerBackground);
  return background * std::min(each, survey.sample.rows());
}

// Adds to each column the change that it makes to one score, averaged over both directions of its
// order. `mixed` holds `stride` scores for each mixed row, and starts at the wanted one.
void Credit(std::span<const int32_t> columns, double background, double explained,
            const double* mixed, int64_t stride, double weight, double* sums) {
  const int64_t count = columns.size();
  // These return the score with the first `i` columns, or all but those, from the explained row.
  const auto with_first = [&](int64_t i) {
    return i == 0 ? background : i == count ? explained : mixed[(i - 1) * stride];
  };
  const auto without_first = [&](int64_t i) {
    return i == 0 ? explained : i == count ? background : mixed[(count + i - 2) * stride];
  };
  for (int64_t i = 0; i < count; ++i) {
    const double forward = with_first(i + 1) - with_first(i);
    const double backward = without_first(i) - without_first(i + 1);
    sums[columns[i]] += weight * (forward + backward) / 2;
  }
}

class SampledShapley final : public ShapleyMethod {
 public:
  SampledShapley(const Survey& survey, const RawColumns& columns, MixedRowScorer& mixer,
                 uint64_t seed)
      : survey_(survey),
        mixer_(mixer),
        seed_(seed),
        width_(columns.size()),
        scores_(survey.mean_scores.size()),
        offsets_(scores_ * kReplicates * width_),
        variances_(width_) {}

  absl::Status Prepare(int32_t permutations, const Progress& progress) {
    const BackgroundSampler sampler(survey_);
    // A background that holds each row equally often has no error of its own.
    each_ = BackgroundRows(permutations);
    const bool is_whole = each_ >= survey_.sample.rows();
    if (is_whole) each_ = RoundUp(each_, survey_.sample.rows());
    for (int64_t replicate = 0; replicate < kReplicates; ++replicate) {
      const Random random(seed_, absl::StrCat("background ", replicate));
      std::ranges::copy(is_whole ? sampler.EvenlySpaced(each_, random.At(Purpose::kRow, 0))
                                 : sampler.Balanced(each_, random),
                        std::back_inserter(background_));
    }
    return is_whole ? absl::OkStatus() : MeasureOffsets(sampler, progress);
  }

  absl::Status Explain(const kernels::MatrixView& rows, std::span<const int64_t> numbers,
                       std::span<double> contributions, const Progress& progress) override {
    const int64_t pairs = background_.size();
    const Random random(seed_, "orders");
    const auto pair = [&](int64_t index) -> Mixing::Pair {
      return {.base = background_[index % pairs],
              .donor = index / pairs,
              .address = numbers[index / pairs] * pairs + index % pairs};
    };
    std::vector<double> replicates(kReplicates * width_);
    const auto use = [&](int64_t index, std::span<const int32_t> columns,
                         std::span<const double> mixed) {
      const int64_t row = index / pairs;
      const int64_t place = index % pairs;
      const int64_t score = survey_.choice.Of(numbers[row]);
      if (place == 0) {
        std::copy_n(offsets_.begin() + score * replicates.size(), replicates.size(),
                    replicates.begin());
      }
      Credit(columns, SampleScore(background_[place], score), survey_.scores[numbers[row]],
             mixed.empty() ? nullptr : &mixed[score], scores_, 1.0 / each_,
             &replicates[place / each_ * width_]);
      if (place + 1 == pairs) Average(replicates, contributions.subspan(row * width_, width_));
      return absl::OkStatus();
    };
    return mixer_.Run({.pattern = Mixing::Pattern::kBothOrders,
                       .bases = survey_.sample.view(),
                       .donors = rows,
                       .pairs = rows.rows * pairs,
                       .pair = pair,
                       .random = &random},
                      progress, use);
  }

  int32_t permutations() const override { return 2 * background_.size(); }
  std::vector<double> variances() const override { return variances_; }

 private:
  double SampleScore(int64_t row, int64_t score) const {
    return survey_.sample_scores[row * scores_ + score];
  }

  // Explains many rows of the sample, each against one row of a replicate's background.
  absl::Status MeasureOffsets(const BackgroundSampler& sampler, const Progress& progress) {
    const int64_t count = CentringRows(each_, survey_);
    const Random random(seed_, "centring");
    std::vector<int64_t> rows;
    for (int64_t replicate = 0; replicate < kReplicates; ++replicate) {
      std::ranges::copy(sampler.EvenlySpaced(count, random.At(Purpose::kRemainder, replicate)),
                        std::back_inserter(rows));
    }
    const auto pair = [&](int64_t index) -> Mixing::Pair {
      return {.base = background_[index / count * each_ + index % each_],
              .donor = rows[index],
              .address = index};
    };
    const auto use = [&](int64_t index, std::span<const int32_t> columns,
                         std::span<const double> mixed) {
      const Mixing::Pair both = pair(index);
      for (int64_t score = 0; score < scores_; ++score) {
        Credit(columns, SampleScore(both.base, score), SampleScore(both.donor, score),
               mixed.empty() ? nullptr : &mixed[score], scores_, -1.0 / count,
               &offsets_[(score * kReplicates + index / count) * width_]);
      }
      return absl::OkStatus();
    };
    return mixer_.Run({.pattern = Mixing::Pattern::kBothOrders,
                       .bases = survey_.sample.view(),
                       .donors = survey_.sample.view(),
                       .pairs = std::ssize(rows),
                       .pair = pair,
                       .random = &random},
                      progress, use);
  }

  void Average(std::span<const double> replicates, std::span<double> means) {
    for (int64_t column = 0; column < width_; ++column) {
      double sum = 0;
      for (int64_t r = 0; r < kReplicates; ++r) sum += replicates[r * width_ + column];
      means[column] = sum / kReplicates;
      for (int64_t r = 0; r < kReplicates; ++r) {
        const double deviation = replicates[r * width_ + column] - means[column];
        variances_[column] += deviation * deviation / (kReplicates * (kReplicates - 1));
      }
    }
  }

  const Survey& survey_;
  MixedRowScorer& mixer_;
  const uint64_t seed_;
  const int64_t width_;
  const int64_t scores_;
  int64_t each_ = 0;                 // The background rows of one replicate.
  std::vector<int64_t> background_;  // Rows of the sample, one replicate after another.
  std::vector<double> offsets_;      // By score, then replicate, then column.
  std::vector<double> variances_;
};

}  // namespace

int32_t DefaultPermutations(const model::Model& model, const Survey& survey,
                            const RawColumns& columns, int64_t rows) {
  const kernels::MatrixView sample = survey.sample.view();
  const double length = 1.0 * sample.stored_values() / sample.rows;
  const double steps = std::clamp<double>(2 * length, 1, std::max(columns.size(), 1));
  const double per_step =
      kOperationsPerMixedRow + (svm::kOperationsPerValue + length) * model.support_vectors.rows();
  const double allowed =
      kDefaultOperations / (steps * per_step * (rows + kLeastCentringRowsPerBackground));
  return std::bit_floor(static_cast<uint32_t>(
      std::clamp(allowed, kLeastDefaultPermutations, kMostDefaultPermutations)));
}

double PreparationRows(int32_t permutations, const Survey& survey) {
  const int64_t background = BackgroundRows(permutations);
  return 1.0 * CentringRows(background, survey) / background;
}

absl::StatusOr<std::unique_ptr<ShapleyMethod>> MakeSampledShapley(
    const Survey& survey, const RawColumns& columns, MixedRowScorer& mixer, int32_t permutations,
    uint64_t seed, const Progress& progress) {
  auto method = std::make_unique<SampledShapley>(survey, columns, mixer, seed);
  RETURN_IF_ERROR(method->Prepare(permutations, progress));
  return method;
}

}  // namespace ballast::explain
