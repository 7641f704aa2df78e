#include "core/report/report.h"

#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/number_text.h"
#include "base/status_macros.h"
#include "core/report/charts.h"
#include "core/report/sections.h"

namespace ballast::report {

absl::StatusOr<std::string> OnOversampling(const std::string& name, const io::Source& source,
                                           const resample::Options& options,
                                           const resample::Plan& plan, Runtime& runtime) {
  const resample::Summary& summary = plan.summary();
  Page page(
      "Oversampling " + name,
      absl::StrCat(FormatCount(summary.rows_added), " rows added to ", FormatCount(summary.rows_in),
                   " by ", summary.method, ", with seed ", options.seed),
      runtime.warnings());
  AddClassCounts(summary, page);
  RETURN_IF_ERROR(AddComparison(source, plan, "Real and new rows", runtime, page));
  return std::move(page).Finish();
}

std::string OnEvaluation(const std::string& name, const model::Evaluation& evaluation,
                         const model::Model& model, Runtime& runtime) {
  Page page(
      "Evaluation on " + name,
      absl::StrCat(FormatCount(evaluation.rows), " rows, by ",
                   model.machine.kernel.kind == svm::KernelKind::kLinear
                       ? "a linear model"
                       : absl::StrCat("a model of ", FormatCount(model.support_vectors.rows()),
                                      " support vectors")),
      runtime.warnings());
  AddEvaluation(evaluation, model.classes, "Measures", "", page);
  if (model.multi_label()) return std::move(page).Finish();
  std::vector<ClassCount> counts;
  for (int c = 0; c < std::ssize(evaluation.confusion); ++c) {
    const int64_t rows =
        std::reduce(evaluation.confusion[c].begin(), evaluation.confusion[c].end());
    const bool known = c < model.classes.size();
    if (known || rows > 0) counts.push_back({known ? model.classes[c] : "(others)", rows});
  }
  if (!counts.empty()) page.Section("Classes", "", {ClassBars(counts)});
  return std::move(page).Finish();
}

}  // namespace ballast::report
