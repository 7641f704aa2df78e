#pragma once

#include <string>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/runtime/runtime.h"
#include "core/undersample/options.h"
#include "core/undersample/plan.h"

namespace ballast::report {

// Returns the report of an undersampling job, as the functions of report.h do. This scans the
// source twice more.
absl::StatusOr<std::string> OnUndersampling(const std::string& name, const io::Source& source,
                                            const undersample::Options& options,
                                            const undersample::Plan& plan, Runtime& runtime);

}  // namespace ballast::report
