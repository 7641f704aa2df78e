// A model as the message of model.proto.

#pragma once

#include "absl/status/statusor.h"

#include "ballast/v1/model.pb.h"
#include "core/model/model.h"

namespace ballast::model {

v1::Model ToMessage(const Model& model);

// Takes any message. InvalidArgument, saying what is wrong, unless the result is a valid model.
absl::StatusOr<Model> FromMessage(const v1::Model& message);

}  // namespace ballast::model
