// As summary_to_proto.h, for the jobs that make or use a model.

#pragma once

#include <cstdint>

#include "ballast/v1/job.pb.h"
#include "core/model/formats/libsvm/scale.h"
#include "core/model/predict/evaluate.h"
#include "core/model/predict/predict.h"
#include "core/model/train/train.h"
#include "core/tune/tune.h"

namespace ballast::server {

v1::Job SummaryToProto(const model::TrainResult& result, int64_t model_bytes);
v1::Job SummaryToProto(const model::PredictResult& result, const model::Model& model);
v1::Job SummaryToProto(const model::Evaluation& result, const model::Model& model);
v1::Job SummaryToProto(const tune::Result& result, int64_t model_bytes);
v1::Job SummaryToProto(const model::ScaledRows& scaled);

}  // namespace ballast::server
