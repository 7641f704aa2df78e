// These functions convert a model to and from the message of model.proto.

#pragma once

#include "absl/status/statusor.h"

#include "ballast/v1/model.pb.h"
#include "core/model/model.h"

namespace ballast::model {

v1::Model ToMessage(const Model& model);

// Accepts any message. It returns InvalidArgument, saying what is wrong, unless the message is a
// valid model.
absl::StatusOr<Model> FromMessage(const v1::Model& message);

}  // namespace ballast::model
