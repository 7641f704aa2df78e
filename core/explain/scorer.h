// This defines the score that is explained, and computes it on a device.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"
#include "core/svm/predict.h"
#include "kernels/matrix.h"

namespace ballast::explain {

// A class's score is the mean of its decision values against each other class, so with two classes
// it is the one decision value, or its negative. The score of a regression is its estimate, and
// that of one of several labels is that label's decision value. A scorer keeps its predictor
// prepared between calls, and is not thread-safe.
class Scorer {
 public:
  enum class Scale {
    kDecisions,
    kVotes,  // Over two classes get the scores of evaluate::ScoreClasses, which evaluation ranks
             // by.
  };

  // One decision value's part in a score.
  struct Term {
    int32_t decision = 0;
    // These name the same decision value as svm::FindWeights takes it.
    int32_t first = 0;
    int32_t second = 1;
    double factor = 1;
  };

  // With a `target` class, a row has that class's score alone. A regression has the target 0, and
  // a multi-label model needs one. Without one, a row has a score for each class. The arguments
  // must outlive the scorer.
  static absl::StatusOr<Scorer> Create(const model::Model& model, std::optional<int32_t> target,
                                       Runtime& runtime);

  // Returns how many scores a row has.
  int32_t count() const { return terms_.size(); }
  const std::vector<Term>& TermsOf(int32_t score) const { return terms_[score]; }

  // Writes the scores of the rows, row-major. It holds a device only during the call.
  absl::Status Score(const kernels::MatrixView& rows, Scale scale, std::span<double> scores,
                     const Progress& progress);

 private:
  Scorer(const model::Model& model, std::optional<int32_t> target,
         std::unique_ptr<svm::Predictor> predictor, Runtime& runtime);

  void Combine(std::span<const double> decisions, Scale scale, std::span<double> scores) const;

  const model::Model& model_;
  const std::optional<int32_t> target_;
  std::vector<std::vector<Term>> terms_;
  std::unique_ptr<svm::Predictor> predictor_;
  Runtime& runtime_;
};

}  // namespace ballast::explain
