// Writes the few parts of ONNX's messages that a model needs, by their field numbers in onnx.proto.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ballast::model::onnx {

// TensorProto.DataType.
enum class Element { kFloat = 1, kInt64 = 7, kString = 8 };

// An operator with its attributes.
class Node {
 public:
  static Node Standard(std::string_view type) { return {type, ""}; }
  static Node Ml(std::string_view type) { return {type, "ai.onnx.ml"}; }

  Node& Int(std::string_view name, int64_t value);
  Node& String(std::string_view name, std::string_view value);
  Node& Ints(std::string_view name, std::span<const int64_t> values);
  Node& Floats(std::string_view name, std::span<const float> values);
  Node& Strings(std::string_view name, std::span<const std::string> values);

 private:
  friend class Graph;

  Node(std::string_view type, std::string_view domain);
  Node& Attribute(std::string_view name, int type, std::string value);

  std::string bytes_;
};

// Values are known by name. Nodes must be added in an order in which they can run.
class Graph {
 public:
  // Each has a first dimension of any number of rows, and a second unless `width` is 0.
  void AddInput(std::string_view name, Element element, int64_t width);
  void AddOutput(std::string_view name, Element element, int64_t width);

  // Each returns the name of a new constant: a list, or for the last a scalar.
  std::string Constant(std::span<const float> values);
  std::string Constant(std::span<const int64_t> values);
  std::string Constant(std::span<const std::string> values);
  std::string Constant(int64_t value);

  // Returns the name of the first output, which is made up if `outputs` is empty.
  std::string Add(Node node, const std::vector<std::string>& inputs,
                  std::vector<std::string> outputs = {});

  // The whole file.
  std::string Serialize(std::string_view description) const;

 private:
  std::string NewName();
  std::string AddConstant(std::string tensor, Element element);

  std::string bytes_;
  int names_ = 0;
};

}  // namespace ballast::model::onnx
