#include "core/tune/options.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/evaluate/threshold.h"
#include "core/tune/grid.h"
#include "core/tune/metrics.h"

namespace ballast::tune {
namespace {

absl::Status Require(bool holds, std::string_view otherwise) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(otherwise);
}

absl::Status CheckValues(std::string_view name, const std::vector<double>& values) {
  for (const double value : values) {
    RETURN_IF_ERROR(Require(std::isfinite(value) && value > 0,
                            absl::StrCat(name, " must be a positive number, not ", value)));
    RETURN_IF_ERROR(Require(std::ranges::count(values, value) == 1,
                            absl::StrCat("the values of ", name, " have ", value, " twice")));
  }
  return absl::OkStatus();
}

absl::Status CheckShared(const model::TrainOptions& train) {
  RETURN_IF_ERROR(Require(train.task.type != svm::Type::kOneClass,
                          "tuning needs labels to learn from, so it is not for one-class"));
  RETURN_IF_ERROR(Require(train.task.kernel != svm::KernelKind::kPrecomputed,
                          "a precomputed kernel cannot be tuned; train with `folds` for each C"));
  return Require(!train.balance.balanced,
                 "balanced class weights are a remedy to compare: ask for `remedies=weights`");
}

absl::Status CheckRemedies(const Options& options) {
  for (const Remedy& remedy : RemediesOf(options)) {
    RETURN_IF_ERROR(Require(std::ranges::count(options.remedies, remedy) <= 1,
                            absl::StrCat("the remedies have ", remedy.name(), " twice")));
    RETURN_IF_ERROR(model::Validate(TrainOptionsOf(options.train, {.remedy = remedy})));
  }
  const std::optional<model::Oversampling>& given = options.train.balance.oversampling;
  if (!given || (given->relevance.empty() && given->values == model::Oversampling().values))
    return absl::OkStatus();
  return Require(
      std::ranges::any_of(RemediesOf(options),
                          [](const Remedy& remedy) { return remedy.method.has_value(); }),
      given->relevance.empty() ? "`values` is for oversampling; name its method in `remedies`"
                               : "`relevance` is for smogn; name that in `remedies`");
}

}  // namespace

absl::Status Validate(const Options& options) {
  RETURN_IF_ERROR(CheckShared(options.train));
  RETURN_IF_ERROR(Require(options.folds >= 2,
                          absl::StrCat("tuning needs at least 2 folds, not ", options.folds)));
  RETURN_IF_ERROR(Require(options.repeats >= 1,
                          absl::StrCat("the repeats must be at least 1, not ", options.repeats)));
  RETURN_IF_ERROR(Require(int64_t{options.folds} * options.repeats <= kMaxFolds,
                          absl::StrCat("folds times repeats may be at most ", kMaxFolds)));
  RETURN_IF_ERROR(Require(
      CandidateCount(options) <= kMaxCandidates,
      absl::StrCat("the grid has ", CandidateCount(options), " candidates, and the limit is ",
                   kMaxCandidates, "; search coarsely first")));
  RETURN_IF_ERROR(CheckValues("C", options.c));
  RETURN_IF_ERROR(CheckValues("gamma", options.gamma));
  RETURN_IF_ERROR(Require(TakesC(options) || options.c.empty(), "nu-svc has no C; leave out -c"));
  RETURN_IF_ERROR(Require(TakesGamma(options) || options.gamma.empty(),
                          "the linear kernel has no gamma; leave out -g"));
  RETURN_IF_ERROR(
      Require(options.repeats == 1 || options.train.columns.time.empty(),
              "folds that follow `time` are the same in every repeat; leave out `repeats`"));
  RETURN_IF_ERROR(CheckRemedies(options));
  if (!options.threshold.empty()) {
    RETURN_IF_ERROR(Require(svm::IsClassifier(options.train.task.type),
                            "regression has no threshold; leave out `threshold`"));
    RETURN_IF_ERROR(evaluate::ThresholdPurpose::Parse(options.threshold).status());
  }
  return FindMetric(options, /*class_count=*/2).status();
}

}  // namespace ballast::tune
