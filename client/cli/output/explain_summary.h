#pragma once

#include "ballast/v1/job.pb.h"
#include "client/cli/output/summary_page.h"

namespace ballast::cli {

void DescribeExplain(const v1::Job& job, SummaryPage& page);

}  // namespace ballast::cli
