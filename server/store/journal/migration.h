// Migrates job specs from format 1 of the journal to format 2. Defaults have changed since format
// 1, and a result is made again from its job's spec, so each stored spec must set the old defaults
// explicitly.

#pragma once

#include "ballast/v1/job.pb.h"

namespace ballast::server {

// Sets each option of `spec` that it left to a default of format 1, where an option can state that.
void SetFormat1Defaults(v1::JobSpec& spec);

// Sets the options that repeat what a finished job chose, as its `summary` has that: the role of
// each column, and copying where no column was a feature.
void SetRecordedChoices(const v1::OversampleSummary& summary, v1::OversampleOptions& options);

// Format 1 took a header of mostly numbers for a row, which then made a class of its own.
void SetHeader(const v1::OversampleSummary& summary, v1::Input& input);

// Format 1 only warned of a quoted cell that looks like rows, which now needs its quote stated.
void SetQuote(const v1::Job& job, v1::JobSpec& spec);

}  // namespace ballast::server
