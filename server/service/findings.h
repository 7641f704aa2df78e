// Core's results as the fields that they add to a job: its summary, and the options that only the
// data could settle.

#pragma once

#include <cstdint>

#include "ballast/v1/job.pb.h"
#include "core/model/predict.h"
#include "core/model/train.h"
#include "core/oversample/summary.h"

namespace ballast::server {

v1::Job Findings(const oversample::Summary& summary);
v1::Job Findings(const model::TrainResult& result, int64_t model_bytes);
v1::Job Findings(const model::PredictResult& result, const model::Model& model);

}  // namespace ballast::server
