#include "core/model/validation/candidate.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/text.h"

namespace ballast::model {

absl::StatusOr<Remedy> Remedy::Named(std::string_view name) {
  std::vector<Remedy> all = {{}, {.weights = true}};
  for (const std::string& method : resample::MethodNames()) all.push_back({.method = method});
  const auto found = std::ranges::find(all, name, &Remedy::name);
  if (found != all.end()) return *found;
  const auto append = [](std::string* out, const Remedy& each) { out->append(each.name()); };
  return absl::InvalidArgumentError(absl::StrCat(
      "there is no remedy ", Quoted(name), "; choose from ", absl::StrJoin(all, ", ", append)));
}

std::string_view Remedy::name() const {
  if (method) return *method;
  return weights ? "weights" : "none";
}

BalanceOptions WithRemedy(BalanceOptions shared, const Remedy& remedy) {
  shared.balanced = remedy.weights;
  const std::optional<std::string>& method = remedy.method;
  if (!method) {
    shared.oversampling.reset();
    return shared;
  }
  Oversampling oversampling = shared.oversampling.value_or(Oversampling());
  oversampling.method = *method;
  if (!resample::TakesK(*method)) oversampling.k = Oversampling().k;
  shared.oversampling = oversampling;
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
