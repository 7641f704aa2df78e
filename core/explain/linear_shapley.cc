// With the linear kernel, a feature's Shapley value is its weight times its distance from its mean.

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/explain/feature_row.h"
#include "core/explain/shapley.h"
#include "core/runtime/memory.h"
#include "core/svm/linear/weights.h"

namespace ballast::explain {
namespace {

class LinearShapley final : public ShapleyMethod {
 public:
  // `weights` has a row for each score, with a weight for each of the survey's features.
  LinearShapley(const Survey& survey, const RawColumns& columns, std::vector<double> weights,
                ThreadPool& pool)
      : survey_(survey),
        width_(columns.size()),
        weights_(std::move(weights)),
        at_zero_(survey.mean_scores.size() * width_),
        pool_(pool) {
    const int64_t features = survey.features.size();
    for (int64_t i = 0; i < features; ++i) {
      const int32_t column = columns.Of(survey.features[i]);
      places_[survey.features[i]] = {.index = static_cast<int32_t>(i), .column = column};
      for (size_t score = 0; score < survey.mean_scores.size(); ++score) {
        at_zero_[score * width_ + column] -= weights_[score * features + i] * survey.means[i];
      }
    }
  }

  absl::Status Explain(const kernels::MatrixView& rows, std::span<const int64_t> numbers,
                       std::span<double> contributions, const Progress& progress) override {
    pool_.ForRanges(rows.rows, table::RowsPerTask(width_), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t score = survey_.choice.Of(numbers[row]);
        const std::span<double> own = contributions.subspan(row * width_, width_);
        std::copy_n(at_zero_.begin() + score * width_, width_, own.begin());
        const FeatureRow values(rows, row);
        for (size_t i = 0; i < values.values.size(); ++i) {
          const Place& place = places_.at(values.feature(i));
          own[place.column] +=
              weights_[score * survey_.features.size() + place.index] * values.values[i];
        }
      }
    });
    return progress.Report(1);
  }

 private:
  struct Place {
    int32_t index = 0;  // Among the survey's features.
    int32_t column = 0;
  };

  const Survey& survey_;
  const int64_t width_;
  const std::vector<double> weights_;
  std::vector<double> at_zero_;  // For each score, the contributions of a row of zeros.
  absl::flat_hash_map<int32_t, Place> places_;
  ThreadPool& pool_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ShapleyMethod>> MakeLinearShapley(const model::Model& model,
                                                                 const Scorer& scorer,
                                                                 const Survey& survey,
                                                                 const RawColumns& columns,
                                                                 Runtime& runtime) {
  const kernels::MatrixView vectors = model.support_vectors.view();
  const int64_t features = survey.features.size();
  RETURN_IF_ERROR(ReserveMemory(
      runtime, sizeof(double) * (2.0 * vectors.columns + 2.0 * scorer.count() * features),
      absl::StrCat("the weights of ", vectors.columns, " features"), "train on fewer features"));
  std::vector<int32_t> all(vectors.rows);
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> of_decision(vectors.columns);
  std::vector<double> weights(scorer.count() * features);
  for (int32_t score = 0; score < scorer.count(); ++score) {
    RETURN_IF_ERROR(CheckCancelled());
    for (const Scorer::Term& term : scorer.TermsOf(score)) {
      svm::FindWeights(model.machine, vectors, all, term.first, term.second, of_decision,
                       runtime.pool());
      for (int64_t i = 0; i < features && survey.features[i] < vectors.columns; ++i) {
        // The rounding of its mean would give a constant feature a tiny contribution.
        if (survey.is_constant[i]) continue;
        weights[score * features + i] += term.factor * of_decision[survey.features[i]];
      }
    }
  }
  return std::make_unique<LinearShapley>(survey, columns, std::move(weights), runtime.pool());
}

}  // namespace ballast::explain
