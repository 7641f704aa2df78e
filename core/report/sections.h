// These functions add the sections that several reports share.

#pragma once

#include <string_view>

#include "absl/status/status.h"

#include "core/io/source.h"
#include "core/model/predict/evaluate.h"
#include "core/report/html.h"
#include "core/resample/plan.h"
#include "core/runtime/runtime.h"
#include "core/table/vocabulary.h"

namespace ballast::report {

void AddClassCounts(const resample::Summary& summary, Page& page);

// Adds a projection of real and new rows, and each feature's drift. This scans the source, which
// must be the plan's.
absl::Status AddComparison(const io::Source& source, const resample::Plan& plan,
                           std::string_view heading, Runtime& runtime, Page& page);

// Adds the measures, the confusion matrix and, if there is a positive class, its curves. Several
// labels get a table of their measures, and `classes` then has their names.
void AddEvaluation(const model::Evaluation& evaluation, const table::Vocabulary& classes,
                   std::string_view heading, std::string_view note, Page& page);

}  // namespace ballast::report
