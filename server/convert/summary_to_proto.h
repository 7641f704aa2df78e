// Core's results as the fields that they add to a job: its summary, and the options that only the
// data could settle.

#pragma once

#include "ballast/v1/job.pb.h"
#include "core/resample/summary.h"

namespace ballast::server {

v1::Job SummaryToProto(const resample::Summary& summary);

// Does the same for the summary of an undersample::Plan.
v1::Job UndersamplingToProto(const resample::Summary& summary);

}  // namespace ballast::server
