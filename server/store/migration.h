// From format 1 of the journal to format 2. The tables are the same, but defaults have changed, and
// a result is made again from its job's spec. So each stored spec must state the old defaults.

#pragma once

#include "ballast/v1/job.pb.h"

namespace ballast::server {

// Sets each option of `spec` that it left to a default of format 1, where an option can state that.
void StateFormat1Defaults(v1::JobSpec& spec);

// Sets the options that repeat what a finished job chose, as its `summary` has that: the role of
// each column, and copying where no column was a feature.
void StateChoices(const v1::OversampleSummary& summary, v1::OversampleOptions& options);

// Format 1 took a header of mostly numbers for a row, which then made a class of its own.
void StateHeader(const v1::OversampleSummary& summary, v1::Input& input);

// Format 1 only warned of a quoted cell that looks like rows, which now needs its quote stated.
void StateQuote(const v1::Job& job, v1::JobSpec& spec);

}  // namespace ballast::server
