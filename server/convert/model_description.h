#pragma once

#include "ballast/v1/inspect.pb.h"
#include "core/model/model.h"

namespace ballast::server {

// Describes a model, but not the version or the size of its file.
v1::ModelDescription DescribeModel(const model::Model& model);

}  // namespace ballast::server
