#include "core/report/undersampling_report.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/number_text.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/report/charts.h"
#include "core/report/html.h"
#include "core/report/row_sections.h"
#include "core/report/sample.h"

namespace ballast::report {

absl::StatusOr<std::string> OnUndersampling(const std::string& name, const io::Source& source,
                                            const undersample::Options& options,
                                            const undersample::Plan& plan, Runtime& runtime) {
  const resample::Summary& summary = plan.summary();
  Page page("Undersampling " + name,
            absl::StrCat(FormatCount(summary.rows_removed), " rows removed from ",
                         FormatCount(summary.rows_in), " by ", summary.method, ", with seed ",
                         options.seed),
            runtime.warnings());
  std::vector<ClassCount> before;
  std::vector<ClassCount> after;
  for (const resample::ClassSummary& each : summary.classes) {
    before.push_back({each.label, each.rows_before});
    after.push_back({each.label, each.rows_after()});
  }
  page.Section("Classes", "By the column " + Quoted(summary.label),
               {Figure("Before", ClassBars(before)), Figure("After", ClassBars(after))});

  constexpr char kHeading[] = "All rows and kept rows";
  ASSIGN_OR_RETURN(const RowSample sample, DrawSample(source, plan, runtime));
  if (sample.rows.size() == sample.real_rows) {
    page.Section(kHeading, "No class both loses rows and keeps some.", {});
  } else {
    RETURN_IF_ERROR(AddSample(sample, {"original", "kept"}, kHeading, runtime.pool(), page));
  }
  return std::move(page).Finish();
}

}  // namespace ballast::report
