#include "core/model/formats/onnx/graph.h"

#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "google/protobuf/unknown_field_set.h"

#include "base/version.h"

namespace ballast::model::onnx {
namespace {

constexpr int kIrVersion = 8;
constexpr int kStandardOpset = 15;
constexpr int kMlOpset = 1;

// The field numbers of each message.
enum ModelField { kIr = 1, kProducer = 2, kProducerVersion = 3, kDoc = 6, kGraph = 7, kOpset = 8 };
enum OpsetField { kOpsetDomain = 1, kOpsetVersion = 2 };
enum GraphField {
  kNode = 1,
  kGraphName = 2,
  kInitializer = 5,
  kGraphInput = 11,
  kGraphOutput = 12
};
enum NodeField { kInput = 1, kOutput = 2, kOperator = 4, kAttribute = 5, kDomain = 7 };
enum AttributeField { kName = 1, kI = 3, kS = 4, kFloats = 7, kInts = 8, kStrings = 9, kType = 20 };
enum TensorField { kDims = 1, kDataType = 2, kStringData = 6, kTensorName = 8, kRawData = 9 };
// Those of ValueInfoProto and of the messages within it.
enum ValueField { kValueName = 1, kValueType = 2, kTensorType = 1, kElement = 1, kShape = 2 };
enum ShapeField { kDim = 1, kDimValue = 1, kDimName = 2 };
enum AttributeType { kOfInt = 2, kOfString = 3, kOfFloats = 6, kOfInts = 7, kOfStrings = 8 };

// Each is one encoded field. A message is its fields, joined.
std::string Field(int number, std::string_view bytes) {
  google::protobuf::UnknownFieldSet fields;
  fields.AddLengthDelimited(number, bytes);
  std::string encoded;
  return fields.SerializeToString(&encoded) ? encoded : "";
}

std::string Field(int number, int64_t value) {
  google::protobuf::UnknownFieldSet fields;
  fields.AddVarint(number, value);
  std::string encoded;
  return fields.SerializeToString(&encoded) ? encoded : "";
}

template <typename T>
std::string_view BytesOf(std::span<const T> values) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string ValueInfo(std::string_view name, Element element, int64_t width) {
  std::string shape = Field(kDim, Field(kDimName, "rows"));
  if (width > 0) shape += Field(kDim, Field(kDimValue, width));
  const std::string tensor = Field(kElement, static_cast<int64_t>(element)) + Field(kShape, shape);
  return Field(kValueName, name) + Field(kValueType, Field(kTensorType, tensor));
}

}  // namespace

Node::Node(std::string_view type, std::string_view domain)
    : bytes_(Field(kOperator, type) + Field(kDomain, domain)) {}

Node& Node::Attribute(std::string_view name, int type, std::string value) {
  value += Field(kName, name) + Field(kType, type);
  bytes_ += Field(kAttribute, value);
  return *this;
}

Node& Node::Int(std::string_view name, int64_t value) {
  return Attribute(name, kOfInt, Field(kI, value));
}

Node& Node::String(std::string_view name, std::string_view value) {
  return Attribute(name, kOfString, Field(kS, value));
}

Node& Node::Ints(std::string_view name, std::span<const int64_t> values) {
  std::string fields;
  for (const int64_t value : values) fields += Field(kInts, value);
  return Attribute(name, kOfInts, std::move(fields));
}

Node& Node::Floats(std::string_view name, std::span<const float> values) {
  return Attribute(name, kOfFloats, Field(kFloats, BytesOf(values)));
}

Node& Node::Strings(std::string_view name, std::span<const std::string> values) {
  std::string fields;
  for (const std::string& value : values) fields += Field(kStrings, value);
  return Attribute(name, kOfStrings, std::move(fields));
}

void Graph::AddInput(std::string_view name, Element element, int64_t width) {
  bytes_ += Field(kGraphInput, ValueInfo(name, element, width));
}

void Graph::AddOutput(std::string_view name, Element element, int64_t width) {
  bytes_ += Field(kGraphOutput, ValueInfo(name, element, width));
}

std::string Graph::NewName() { return absl::StrCat("value_", names_++); }

std::string Graph::AddConstant(std::string tensor, Element element) {
  std::string name = NewName();
  tensor += Field(kDataType, static_cast<int64_t>(element)) + Field(kTensorName, name);
  bytes_ += Field(kInitializer, tensor);
  return name;
}

std::string Graph::Constant(std::span<const float> values) {
  return AddConstant(Field(kDims, std::ssize(values)) + Field(kRawData, BytesOf(values)),
                     Element::kFloat);
}

std::string Graph::Constant(std::span<const int64_t> values) {
  return AddConstant(Field(kDims, std::ssize(values)) + Field(kRawData, BytesOf(values)),
                     Element::kInt64);
}

std::string Graph::Constant(std::span<const std::string> values) {
  std::string tensor = Field(kDims, std::ssize(values));
  for (const std::string& value : values) tensor += Field(kStringData, value);
  return AddConstant(std::move(tensor), Element::kString);
}

std::string Graph::Constant(int64_t value) {
  return AddConstant(Field(kRawData, BytesOf(std::span<const int64_t>(&value, 1))),
                     Element::kInt64);
}

std::string Graph::Add(Node node, const std::vector<std::string>& inputs,
                       std::vector<std::string> outputs) {
  if (outputs.empty()) outputs.push_back(NewName());
  for (const std::string& input : inputs) node.bytes_ += Field(kInput, input);
  for (const std::string& output : outputs) node.bytes_ += Field(kOutput, output);
  bytes_ += Field(kNode, node.bytes_);
  return outputs.front();
}

std::string Graph::Serialize(std::string_view description) const {
  return absl::StrCat(
      Field(kIr, kIrVersion), Field(kProducer, "Ballast"), Field(kProducerVersion, Version()),
      Field(kDoc, description), Field(kGraph, Field(kGraphName, "svm") + bytes_),
      Field(kOpset, Field(kOpsetDomain, "") + Field(kOpsetVersion, kStandardOpset)),
      Field(kOpset, Field(kOpsetDomain, "ai.onnx.ml") + Field(kOpsetVersion, kMlOpset)));
}

}  // namespace ballast::model::onnx
