// These functions return exactly what LIBSVM's programs print about a job, since scripts parse it.

#pragma once

#include <string>

#include "ballast/v1/job.pb.h"

namespace ballast::cli {

// Each takes a job that has succeeded.
std::string TrainingLines(const v1::Job& job);
std::string ValidationLines(const v1::Job& job);
std::string PredictionLines(const v1::Job& job);

}  // namespace ballast::cli
