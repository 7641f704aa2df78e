// Builds an ONNX graph from the messages of onnx.proto.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/onnx.pb.h"

namespace ballast::model {

using OnnxType = onnx::TensorProto::DataType;

// Holds an operator with its attributes.
class OnnxNode {
 public:
  static OnnxNode Standard(std::string_view type);
  // Returns an operator of the domain ai.onnx.ml.
  static OnnxNode Ml(std::string_view type);

  OnnxNode& Int(std::string_view name, int64_t value);
  OnnxNode& String(std::string_view name, std::string_view value);
  OnnxNode& Ints(std::string_view name, std::span<const int64_t> values);
  OnnxNode& Floats(std::string_view name, std::span<const float> values);
  OnnxNode& Strings(std::string_view name, std::span<const std::string> values);

 private:
  friend class OnnxGraph;

  onnx::AttributeProto& AddAttribute(std::string_view name,
                                     onnx::AttributeProto::AttributeType type);

  onnx::NodeProto node_;
};

// Values are known by name. Nodes must be added in an order in which they can run.
class OnnxGraph {
 public:
  // Each value has a first dimension of any number of rows, and a second unless `width` is 0.
  void AddInput(std::string_view name, OnnxType type, int64_t width);
  void AddOutput(std::string_view name, OnnxType type, int64_t width);

  // Each returns the name of a new constant, which is a list or, for the last, a scalar.
  std::string Constant(std::span<const float> values);
  std::string Constant(std::span<const int64_t> values);
  std::string Constant(std::span<const std::string> values);
  std::string Constant(int64_t value);

  // Returns the name of the first output, which is made up if `outputs` is empty.
  std::string Add(OnnxNode node, const std::vector<std::string>& inputs,
                  std::vector<std::string> outputs = {});

  // Returns the bytes of the whole file.
  std::string Serialize(std::string_view description) &&;

 private:
  std::string NewName();
  onnx::TensorProto& AddConstant(OnnxType type);

  onnx::GraphProto graph_;
  int names_ = 0;
};

}  // namespace ballast::model
