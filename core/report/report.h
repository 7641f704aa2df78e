// These functions describe a job's result as one self-contained HTML page, of a few hundred KB at
// most.

#pragma once

#include <string>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/model/model.h"
#include "core/model/predict/evaluate.h"
#include "core/resample/plan.h"
#include "core/runtime/runtime.h"
#include "core/tune/tune.h"

namespace ballast::report {

// `name` is what the user calls the source. A page starts with the job's warnings so far.

// Returns the report of an oversampling job. This scans the source once more.
absl::StatusOr<std::string> OnOversampling(const std::string& name, const io::Source& source,
                                           const resample::Options& options,
                                           const resample::Plan& plan, Runtime& runtime);

std::string OnEvaluation(const std::string& name, const model::Evaluation& evaluation,
                         const model::Model& model, Runtime& runtime);

// Returns the report of a tuning job. If the best candidate oversamples, this oversamples the
// source in the same way, to show the new rows.
absl::StatusOr<std::string> OnTuning(const std::string& name, const io::Source& source,
                                     const tune::Options& options, const tune::Result& result,
                                     Runtime& runtime);

}  // namespace ballast::report
