#include "core/model/formats/onnx/graph.h"

#include <utility>

#include "absl/strings/str_cat.h"

#include "base/version.h"

namespace ballast::model {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

constexpr int kIrVersion = 8;
constexpr std::string_view kMlDomain = "ai.onnx.ml";
// The version of each domain's operators.
constexpr std::pair<std::string_view, int> kOpsets[] = {{"", 15}, {kMlDomain, 1}};

void Describe(std::string_view name, OnnxType type, int64_t width, onnx::ValueInfoProto& value) {
  value.set_name(name);
  onnx::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  tensor.mutable_shape()->add_dim()->set_dim_param("rows");
  if (width > 0) tensor.mutable_shape()->add_dim()->set_dim_value(width);
}

}  // namespace

OnnxNode OnnxNode::Standard(std::string_view type) {
  OnnxNode node;
  node.node_.set_op_type(type);
  return node;
}

OnnxNode OnnxNode::Ml(std::string_view type) {
  OnnxNode node = Standard(type);
  node.node_.set_domain(kMlDomain);
  return node;
}

AttributeProto& OnnxNode::AddAttribute(std::string_view name, AttributeProto::AttributeType type) {
  AttributeProto& attribute = *node_.add_attribute();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

OnnxNode& OnnxNode::Int(std::string_view name, int64_t value) {
  AddAttribute(name, AttributeProto::INT).set_i(value);
  return *this;
}

OnnxNode& OnnxNode::String(std::string_view name, std::string_view value) {
  AddAttribute(name, AttributeProto::STRING).set_s(value);
  return *this;
}

OnnxNode& OnnxNode::Ints(std::string_view name, std::span<const int64_t> values) {
  AddAttribute(name, AttributeProto::INTS).mutable_ints()->Add(values.begin(), values.end());
  return *this;
}

OnnxNode& OnnxNode::Floats(std::string_view name, std::span<const float> values) {
  AddAttribute(name, AttributeProto::FLOATS).mutable_floats()->Add(values.begin(), values.end());
  return *this;
}

OnnxNode& OnnxNode::Strings(std::string_view name, std::span<const std::string> values) {
  AddAttribute(name, AttributeProto::STRINGS).mutable_strings()->Add(values.begin(), values.end());
  return *this;
}

void OnnxGraph::AddInput(std::string_view name, OnnxType type, int64_t width) {
  Describe(name, type, width, *graph_.add_input());
}

void OnnxGraph::AddOutput(std::string_view name, OnnxType type, int64_t width) {
  Describe(name, type, width, *graph_.add_output());
}

std::string OnnxGraph::NewName() { return absl::StrCat("value_", names_++); }

TensorProto& OnnxGraph::AddConstant(OnnxType type) {
  TensorProto& tensor = *graph_.add_initializer();
  tensor.set_name(NewName());
  tensor.set_data_type(type);
  return tensor;
}

std::string OnnxGraph::Constant(std::span<const float> values) {
  TensorProto& tensor = AddConstant(TensorProto::FLOAT);
  tensor.add_dims(std::ssize(values));
  tensor.mutable_float_data()->Add(values.begin(), values.end());
  return tensor.name();
}

std::string OnnxGraph::Constant(std::span<const int64_t> values) {
  TensorProto& tensor = AddConstant(TensorProto::INT64);
  tensor.add_dims(std::ssize(values));
  tensor.mutable_int64_data()->Add(values.begin(), values.end());
  return tensor.name();
}

std::string OnnxGraph::Constant(std::span<const std::string> values) {
  TensorProto& tensor = AddConstant(TensorProto::STRING);
  tensor.add_dims(std::ssize(values));
  tensor.mutable_string_data()->Add(values.begin(), values.end());
  return tensor.name();
}

std::string OnnxGraph::Constant(int64_t value) {
  TensorProto& tensor = AddConstant(TensorProto::INT64);
  tensor.add_int64_data(value);
  return tensor.name();
}

std::string OnnxGraph::Add(OnnxNode node, const std::vector<std::string>& inputs,
                           std::vector<std::string> outputs) {
  if (outputs.empty()) outputs.push_back(NewName());
  node.node_.mutable_input()->Add(inputs.begin(), inputs.end());
  node.node_.mutable_output()->Add(outputs.begin(), outputs.end());
  *graph_.add_node() = std::move(node.node_);
  return outputs.front();
}

std::string OnnxGraph::Serialize(std::string_view description) && {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("Ballast");
  model.set_producer_version(Version());
  model.set_doc_string(description);
  for (const auto& [domain, version] : kOpsets) {
    onnx::OperatorSetIdProto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  graph_.set_name("svm");
  *model.mutable_graph() = std::move(graph_);
  return model.SerializeAsString();
}

}  // namespace ballast::model
