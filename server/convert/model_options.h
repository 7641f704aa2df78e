// The mapping of options.h, for the jobs that make or use a model.

#pragma once

#include "absl/status/statusor.h"

#include "ballast/v1/svm.pb.h"
#include "ballast/v1/tune.pb.h"
#include "core/model/formats/export.h"
#include "core/model/formats/libsvm/scale.h"
#include "core/model/predict/predictions.h"
#include "core/model/train/train.h"
#include "core/tune/options.h"

namespace ballast::server {

// These three validate the options, and write core's defaults into the fields that `wire` leaves
// open.
absl::StatusOr<model::TrainOptions> Resolve(v1::TrainOptions& wire);
absl::StatusOr<tune::Options> Resolve(v1::TuneOptions& wire);
absl::StatusOr<model::ScaleOptions> Resolve(v1::ScaleOptions& wire);  // Less its file of ranges.

model::PredictOptions FromWire(const v1::PredictOptions& wire);
absl::StatusOr<model::ExportOptions> FromWire(const v1::ExportOptions& wire);

v1::TrainOptions::Type ToWire(svm::Type type);
v1::TrainOptions::Kernel ToWire(svm::KernelKind kind);

}  // namespace ballast::server
