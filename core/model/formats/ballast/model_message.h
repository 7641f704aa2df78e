// These functions convert a model to and from the message of model.proto.

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"

#include "ballast/v1/model.pb.h"
#include "base/buffer.h"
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

// Holds those arrays as a file's parts give them. Unlike a message, it can hold 2^31 numbers or
// more.
struct StoredArrays {
  void Append(const v1::Model& part);

  Buffer<double> coefficients;
  std::vector<int64_t> support_rows;
  Buffer<float> float_values;
  Buffer<double> double_values;
  Buffer<int32_t> row_lengths;
  Buffer<int32_t> value_columns;
};

// Accepts any message. It returns InvalidArgument, saying what is wrong, unless the message is a
// valid model.
absl::StatusOr<Model> FromMessage(const v1::Model& message);
// Does the same, with these arrays in place of the message's own.
absl::StatusOr<Model> FromMessage(const v1::Model& message, StoredArrays arrays);

}  // namespace ballast::model
