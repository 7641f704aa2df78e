#include "core/model/validation/candidate.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/text.h"
#include "core/resample/methods/sampler.h"

namespace ballast::model {
namespace {

using undersample::Method;

constexpr Method kUndersamplers[] = {Method::kRandom, Method::kNearMiss, Method::kTomek,
                                     Method::kEnn};

}  // namespace

absl::StatusOr<Remedy> Remedy::Named(std::string_view name) {
  std::vector<Remedy> all = {{}, {.weights = true}};
  for (const resample::Sampler& sampler : resample::Samplers()) {
    all.push_back({.method = std::string(sampler.name)});
  }
  for (const Method second : kUndersamplers) all.push_back({.undersampler = second});
  const auto append = [](std::string* out, const Remedy& each) { out->append(each.name()); };
  const std::string choices = absl::StrJoin(all, ", ", append);
  for (const std::string& method : resample::MethodNames()) {
    for (const Method second : kUndersamplers) {
      all.push_back({.method = method, .undersampler = second});
    }
  }
  const auto found = std::ranges::find(all, name, &Remedy::name);
  if (found != all.end()) return *found;
  return absl::InvalidArgumentError(
      absl::StrCat("there is no remedy ", Quoted(name), "; choose from ", choices,
                   ", or oversample and then undersample, as in smote+undersample"));
}

Remedy Remedy::Of(const BalanceOptions& options) {
  Remedy remedy = {.weights = options.balanced};
  if (options.oversampling) remedy.method = options.oversampling->method;
  if (options.undersampling) remedy.undersampler = options.undersampling->method;
  return remedy;
}

std::string Remedy::name() const {
  if (!undersampler) return method.value_or(weights ? "weights" : "none");
  const std::string second(
      undersampler == Method::kRandom ? "undersample" : undersample::MethodName(*undersampler));
  return method ? absl::StrCat(*method, "+", second) : second;
}

BalanceOptions WithRemedy(BalanceOptions shared, const Remedy& remedy) {
  shared.balanced = remedy.weights;
  Oversampling oversampling = std::exchange(shared.oversampling, {}).value_or(Oversampling());
  if (remedy.method) {
    oversampling.method = *remedy.method;
    if (!resample::TakesK(*remedy.method)) oversampling.k = Oversampling().k;
    shared.oversampling = oversampling;
  }
  Undersampling undersampling = std::exchange(shared.undersampling, {}).value_or(Undersampling());
  if (remedy.undersampler) {
    undersampling.method = *remedy.undersampler;
    if (!undersample::TakesSizes(undersampling.method)) undersampling.ratio.reset();
    shared.undersampling = undersampling;
  }
  return shared;
}

TrainOptions TrainOptionsOf(TrainOptions shared, const Candidate& candidate) {
  if (candidate.c) shared.machine.c = candidate.c;
  if (candidate.gamma) shared.machine.gamma = candidate.gamma;
  if (candidate.linear) {
    shared.task.kernel = svm::KernelKind::kLinear;
    shared.machine.max_vectors.reset();
  }
  shared.balance = WithRemedy(std::move(shared.balance), candidate.remedy);
  return shared;
}

}  // namespace ballast::model
