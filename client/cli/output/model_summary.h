#pragma once

#include "ballast/v1/job.pb.h"
#include "client/cli/output/summary_page.h"

namespace ballast::cli {

// Fills in what a job did, if it has made or used a model.
void DescribeModelJob(const v1::Job& job, SummaryPage& page);

}  // namespace ballast::cli
