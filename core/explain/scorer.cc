#include "core/explain/scorer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "core/evaluate/class_scores.h"
#include "core/svm/spreading.h"

namespace ballast::explain {
namespace {

std::vector<Scorer::Term> TermsOfClass(const svm::Machine& machine, int32_t own) {
  if (machine.multi_label) return {{.decision = own, .first = 0, .second = own + 1}};
  const int32_t classes = std::max(machine.class_count(), 2);
  std::vector<Scorer::Term> terms;
  for (int32_t other = 0; other < classes; ++other) {
    if (other == own) continue;
    const auto [first, second] = std::minmax(own, other);
    terms.push_back({.decision = static_cast<int32_t>(svm::PairIndex(first, second, classes)),
                     .first = first,
                     .second = second,
                     .factor = (own == first ? 1.0 : -1.0) / (classes - 1)});
  }
  return terms;
}

}  // namespace

Scorer::Scorer(const model::Model& model, std::optional<int32_t> target,
               std::unique_ptr<svm::Predictor> predictor, Runtime& runtime)
    : model_(model), target_(target), predictor_(std::move(predictor)), runtime_(runtime) {
  for (int32_t score = 0; score < (target ? 1 : model.machine.class_count()); ++score) {
    terms_.push_back(TermsOfClass(model.machine, target.value_or(score)));
  }
}

absl::StatusOr<Scorer> Scorer::Create(const model::Model& model, std::optional<int32_t> target,
                                      Runtime& runtime) {
  ASSIGN_OR_RETURN(std::unique_ptr<svm::Predictor> predictor,
                   svm::MakePredictor(model.machine, model.support_vectors.view(), runtime.pool()));
  return Scorer(model, target, std::move(predictor), runtime);
}

void Scorer::Combine(std::span<const double> decisions, Scale scale,
                     std::span<double> scores) const {
  if (scale == Scale::kVotes && model_.machine.class_count() > 2) {
    std::vector<double> all(model_.machine.class_count());
    evaluate::ScoreClasses(decisions, all);
    std::copy_n(all.begin() + target_.value_or(0), scores.size(), scores.begin());
    return;
  }
  for (int32_t score = 0; score < count(); ++score) {
    scores[score] = 0;
    for (const Term& term : terms_[score]) scores[score] += term.factor * decisions[term.decision];
  }
}

absl::Status Scorer::Score(const kernels::MatrixView& rows, Scale scale, std::span<double> scores,
                           const Progress& progress) {
  if (rows.rows == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto context, runtime_.LeaseDevice(predictor_->Demand(rows)));
  // Waiting for the device was a phase of its own. `progress` goes on from where it was.
  runtime_.BeginPhase(Phase::kPredict);
  RETURN_IF_ERROR(progress.Report(0));
  const auto use = [&](int64_t row, std::span<const double> decisions) {
    Combine(decisions, scale, scores.subspan(row * count(), count()));
  };
  return svm::SpreadDecisions(*context, *predictor_, model_.machine, model_.support_vectors.view(),
                              rows, progress, use);
}

}  // namespace ballast::explain
