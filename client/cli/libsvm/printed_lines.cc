#include "client/cli/libsvm/printed_lines.h"

#include <limits>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"

namespace ballast::cli {
namespace {

using absl::StrAppendFormat;
using absl::StrFormat;
using v1::TrainOptions;

constexpr std::string_view kErrorModel =
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma=";

bool IsRegressor(TrainOptions::Type type) {
  return type == TrainOptions::EPSILON_SVR || type == TrainOptions::NU_SVR;
}

// What each outcome's `equivalent` is called, or nothing where LIBSVM prints none.
std::vector<std::string_view> EquivalentNames(const v1::Job& job) {
  const TrainOptions::Type type = job.spec().train().type();
  const auto& classes = job.train().classes();
  if (type == TrainOptions::EPSILON_SVR) return {"nu"};
  if (type == TrainOptions::NU_SVR) return {"epsilon"};
  std::vector<std::string_view> names;
  for (int a = 0; a < classes.size(); ++a) {
    for (int b = a + 1; b < classes.size(); ++b) {
      const bool even = classes[a].weight() == classes[b].weight();
      names.emplace_back(even ? "nu" : "");
      if (type == TrainOptions::NU_SVC) names.back() = "C";
    }
  }
  return names;
}

double Percent(const v1::PredictSummary& scores) {
  return 100.0 * scores.correct_rows() / scores.rows();
}

double Correlation(const v1::PredictSummary& scores) {
  return scores.has_squared_correlation() ? scores.squared_correlation()
                                          : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace

std::string TrainingLines(const v1::Job& job) {
  const v1::TrainSummary& summary = job.train();
  std::vector<std::string_view> names = EquivalentNames(job);
  names.resize(summary.outcomes_size());
  std::string text;
  if (summary.has_error_scale()) text = StrFormat("%s %g\n", kErrorModel, summary.error_scale());
  for (int i = 0; i < summary.outcomes_size() && i < summary.rho_size(); ++i) {
    const v1::TrainSummary::Outcome& outcome = summary.outcomes(i);
    StrAppendFormat(&text, "*\noptimization finished, #iter = %d\n", outcome.iterations());
    if (!names[i].empty()) StrAppendFormat(&text, "%s = %f\n", names[i], outcome.equivalent());
    StrAppendFormat(&text, "obj = %f, rho = %f\nnSV = %d, nBSV = %d\n", outcome.objective(),
                    summary.rho(i), outcome.support_vectors(), outcome.bounded_vectors());
  }
  if (!summary.classes().empty()) {
    StrAppendFormat(&text, "Total nSV = %d\n", summary.support_vectors());
  }
  return text;
}

std::string ValidationLines(const v1::Job& job) {
  const v1::PredictSummary& scores = job.train().validation();
  if (!IsRegressor(scores.type())) {
    return StrFormat("Cross Validation Accuracy = %g%%\n", Percent(scores));
  }
  return StrFormat(
      "Cross Validation Mean squared error = %g\n"
      "Cross Validation Squared correlation coefficient = %g\n",
      scores.mean_squared_error(), Correlation(scores));
}

std::string PredictionLines(const v1::Job& job) {
  const v1::PredictSummary& scores = job.predict();
  std::string text;
  if (job.spec().predict().probability() && scores.has_error_scale()) {
    text = StrFormat("%s%g\n", kErrorModel, scores.error_scale());
  } else if (!job.spec().predict().probability() && scores.has_probabilities()) {
    text = "Model supports probability estimates, but disabled in prediction.\n";
  }
  if (IsRegressor(scores.type())) {
    StrAppendFormat(&text,
                    "Mean squared error = %g (regression)\n"
                    "Squared correlation coefficient = %g (regression)\n",
                    scores.mean_squared_error(), Correlation(scores));
  } else {
    StrAppendFormat(&text, "Accuracy = %g%% (%d/%d) (classification)\n", Percent(scores),
                    scores.correct_rows(), scores.rows());
  }
  return text;
}

}  // namespace ballast::cli
