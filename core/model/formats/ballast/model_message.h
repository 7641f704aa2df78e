// These functions convert a model to and from the message of model.proto.

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"

#include "ballast/v1/model.pb.h"
#include "core/model/model.h"

namespace ballast::model {

// One of the arrays that grow with the support vectors.
struct LongArray {
  int64_t size = 0;
  int64_t bytes_per_number = 0;  // The most that one takes in a message.
  // Sets that array of the message to the numbers from `begin` to `end`.
  std::function<void(int64_t begin, int64_t end, v1::Model& message)> write;
};

// They view the model.
std::vector<LongArray> LongArraysOf(const Model& model);

v1::Model ToMessage(const Model& model);
v1::Model WithoutLongArrays(const Model& model);

// Accepts any message. It returns InvalidArgument, saying what is wrong, unless the message is a
// valid model.
absl::StatusOr<Model> FromMessage(const v1::Model& message);

}  // namespace ballast::model
