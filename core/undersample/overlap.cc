// Tomek links and edited nearest neighbours are oversampling's cleaning, for some classes only.

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/clean/cleaning.h"
#include "core/resample/parents.h"
#include "core/undersample/selection.h"

namespace ballast::undersample {
namespace {

// The rows themselves are freed once they are points.
absl::StatusOr<resample::AllRows> LoadPoints(const resample::JobContext& job) {
  ASSIGN_OR_RETURN(resample::Parents all, resample::Parents::Collect(job));
  RETURN_IF_ERROR(all.Place(job));
  const double penalty = resample::CodePenalty(all.points, all.points.AllMembers(), job.pool());
  return resample::AllRows{.points = std::move(all.points),
                           .row_numbers = std::move(all.source_rows),
                           .classes = std::move(all.classes),
                           .code_penalty = penalty};
}

}  // namespace

absl::StatusOr<Selection> SelectWithoutOverlap(const Job& job) {
  const table::Classes& classes = job.classes();
  resample::CleaningRule rule;
  if (job.options.method == Method::kEnn) {
    rule = {resample::Cleaning::kEnn, job.options.k, job.options.by_mode};
  }
  for (int c = 0; c < classes.size(); ++c) rule.classes.push_back(job.Shrinks(c));
  ASSIGN_OR_RETURN(const resample::AllRows all, LoadPoints(job.shared));
  if (rule.k >= all.points.size()) {
    job.shared.runtime.Warn(absl::StrCat("the table has only ", all.points.size(),
                                         " labelled rows, so k is ", all.points.size() - 1,
                                         " instead of ", rule.k));
  }
  ASSIGN_OR_RETURN(resample::Removals removals, resample::FindOverlap(job.shared, all, rule));

  for (int c = 0; c < classes.size() && !job.options.allow_empty_class; ++c) {
    if (removals.by_class[c] < classes.counts[c]) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the ", MethodName(job.options.method),
                     " method would remove every row of class ", Quoted(classes.names[c]),
                     "; name the classes that may lose rows in `classes`, or accept that with "
                     "`allow_empty_class`"));
  }
  const auto rows = std::make_shared<const std::vector<int64_t>>(std::move(removals.rows));
  const auto mark = [rows](Window window, const Progress& /*progress*/) {
    resample::KeepBitmap::Builder kept(window.size());
    for (auto row = std::ranges::lower_bound(*rows, window.begin);
         row != rows->end() && *row < window.end; ++row) {
      kept.Set(*row - window.begin, false);
    }
    return std::move(kept).Finish();
  };
  return Selection{.mark = mark,
                   .removed = std::move(removals.by_class),
                   .memory_bytes = std::ssize(*rows) * int64_t{sizeof(int64_t)}};
}

}  // namespace ballast::undersample
