#include "core/model/formats/onnx/export.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/formats/onnx/graph.h"
#include "core/model/one_hot.h"
#include "core/model/predict/trained_reading.h"

namespace ballast::model {
namespace {

using onnx::TensorProto;

// Protobuf's limit of 2 GiB, less room for the graph.
constexpr int64_t kLargestFile = 2000 * kMiB;
// The most copies of the numbers that are held while they are encoded.
constexpr int kCopies = 5;
// Rounding to float32 may move a scaled number by this much.
constexpr double kMostRounding = 0.01;
// In the order of svm::KernelKind.
constexpr std::string_view kKernelNames[] = {"LINEAR", "POLY", "RBF", "SIGMOID"};

// The other ways in which tables commonly hold a category. Delimited text is read without the blank
// after its commas, which a DataFrame keeps.
std::vector<std::string> UsualSpellings(const std::string& category) {
  const std::string bare(absl::StripAsciiWhitespace(category));
  const std::string lower = absl::AsciiStrToLower(bare);
  const std::string upper = absl::AsciiStrToUpper(bare);
  return {bare,  " " + bare, bare + " ",
          lower, upper,      bare.empty() ? "" : upper.front() + lower.substr(1)};
}

// ONNX matches text exactly, so the graph lists the spellings that prediction would match. The
// empty string stands for a missing cell, unless it is a category.
std::map<std::string, int32_t> FeaturesByText(const table::CategoricalColumn& column,
                                              bool exact_text) {
  const table::ValueMatcher matcher = CategoryMatcher(column, exact_text);
  std::map<std::string, int32_t> features = {{"", FeatureOf(column, matcher.missing())}};
  if (!exact_text) {
    for (const char* text :
         {"?", " ?", "NA", "N/A", "None", "nan", "0", "1", "False", "True", "false", "true"}) {
      features[text] = FeatureOf(column, matcher.Find(text));
    }
  }
  for (int32_t code = 0; code < column.categories.size(); ++code) {
    features[column.categories[code]] = code;
    for (const std::string& text :
         exact_text ? std::vector<std::string>() : UsualSpellings(column.categories[code])) {
      if (matcher.Find(text) == code) features[text] = code;
    }
  }
  return features;
}

class Exporter {
 public:
  explicit Exporter(const Model& model) : model_(model), machine_(model.machine) {}

  absl::StatusOr<std::string> Run() && {
    std::vector<std::string> parts = AddCategories();
    if (model_.encoding.numeric_width() > 0) AddNumbers(parts);
    const std::string features = graph_.Add(OnnxNode::Standard("Concat").Int("axis", 1), parts);
    if (svm::IsRegressor(machine_.type)) {
      AddDecision(features, "prediction");
      graph_.AddOutput("prediction", TensorProto::FLOAT, 0);
    } else if (model_.classes.size() == 2) {
      AddTwoClasses(features);
    } else {
      AddManyClasses(features);
    }
    if (finite_) return std::move(graph_).Serialize(description_);
    return absl::OutOfRangeError(
        "the model holds a number beyond the range of float32, in which ONNX computes");
  }

 private:
  float Narrow(double value) {
    const auto narrow = static_cast<float>(value);
    finite_ &= std::isfinite(narrow);
    return narrow;
  }

  std::vector<float> Narrow(std::span<const double> values, double factor = 1) {
    std::vector<float> narrow;
    narrow.reserve(values.size());
    for (const double value : values) narrow.push_back(Narrow(factor * value));
    return narrow;
  }

  void Describe(std::string_view input, size_t index, int column) {
    absl::StrAppend(&description_, input, " ", index, ": ", Printable(model_.columns[column]),
                    "\n");
  }

  // Returns the features of each categorical column.
  std::vector<std::string> AddCategories() {
    const std::vector<table::CategoricalColumn>& columns = model_.encoding.categorical;
    if (!columns.empty()) graph_.AddInput("categories", TensorProto::STRING, columns.size());
    std::vector<std::string> parts;
    for (size_t i = 0; i < columns.size(); ++i) {
      Describe("categories", i, columns[i].column);
      if (columns[i].feature_count() == 0) continue;
      const std::string cells = graph_.Add(OnnxNode::Standard("Gather").Int("axis", 1),
                                           {"categories", graph_.Constant(i)});
      parts.push_back(AddCategoryFeatures(columns[i], cells));
    }
    return parts;
  }

  // Maps each cell to the number of its feature, or to a negative one for none, and encodes that
  // one-hot.
  std::string AddCategoryFeatures(const table::CategoricalColumn& column,
                                  const std::string& cells) {
    std::vector<std::string> texts;
    std::vector<int64_t> features;
    for (const auto& [text, feature] : FeaturesByText(column, model_.exact_text)) {
      texts.push_back(text);
      features.push_back(feature);
    }
    const std::string mapped =
        graph_.Add(OnnxNode::Ml("CategoryMapper")
                       .Strings("cats_strings", texts)
                       .Ints("cats_int64s", features)
                       .String("default_string", "")
                       .Int("default_int64", FeatureOf(column, table::kUnseen)),
                   {cells});
    std::vector<int64_t> all(column.feature_count());
    std::iota(all.begin(), all.end(), 0);
    return graph_.Add(OnnxNode::Ml("OneHotEncoder").Ints("cats_int64s", all).Int("zeros", 1),
                      {mapped});
  }

  // An operator between some values and a constant.
  std::string Apply(std::string_view type, const std::string& values, double constant) {
    return graph_.Add(OnnxNode::Standard(type),
                      {values, graph_.Constant(std::vector{Narrow(constant)})});
  }

  std::string Complement(const std::string& values) {
    return graph_.Add(OnnxNode::Standard("Sub"), {graph_.Constant(std::vector<float>{1}), values});
  }

  std::string Cast(const std::string& values, OnnxType to) {
    return graph_.Add(OnnxNode::Standard("Cast").Int("to", to), {values});
  }

  // Appends the is-missing features and the numbers.
  void AddNumbers(std::vector<std::string>& parts) {
    int64_t width = 0;
    for (const table::NumericColumn& column : model_.encoding.numeric) {
      Describe("numbers", width, column.column);
      width += column.width;
    }
    graph_.AddInput("numbers", TensorProto::FLOAT, width);
    std::vector<float> fills(width, 0);
    std::vector<float> offsets(width, 0);
    std::vector<float> divisors(width, 1);
    for (const table::Adjustment& by : model_.encoding.adjustments) {
      fills[by.column] = Narrow(by.fill);
      offsets[by.column] = Narrow(by.offset);
      divisors[by.column] = Narrow(by.divisor);
      finite_ &= divisors[by.column] > 0;
    }
    const std::string missing = graph_.Add(OnnxNode::Standard("IsNaN"), {"numbers"});
    const std::string filled =
        graph_.Add(OnnxNode::Standard("Where"), {missing, graph_.Constant(fills), "numbers"});
    const std::string moved =
        graph_.Add(OnnxNode::Standard("Sub"), {filled, graph_.Constant(offsets)});
    if (const std::vector<int32_t>& flagged = model_.encoding.missing_features; !flagged.empty()) {
      const std::string indices =
          graph_.Constant(std::vector<int64_t>(flagged.begin(), flagged.end()));
      parts.push_back(
          Cast(graph_.Add(OnnxNode::Standard("Gather").Int("axis", 1), {missing, indices}),
               TensorProto::FLOAT));
    }
    parts.push_back(graph_.Add(OnnxNode::Standard("Div"), {moved, graph_.Constant(divisors)}));
  }

  std::vector<float> DenseVectors() {
    const kernels::MatrixView vectors = model_.support_vectors.view();
    std::vector<float> dense(vectors.rows * vectors.columns);
    vectors.Visit([&](const auto* values) {
      for (size_t i = 0; !vectors.sparse() && i < dense.size(); ++i) dense[i] = Narrow(values[i]);
      for (int64_t row = 0; vectors.sparse() && row < vectors.rows; ++row) {
        for (int64_t i = vectors.row_starts[row]; i < vectors.row_starts[row + 1]; ++i) {
          dense[row * vectors.columns + vectors.value_columns[i]] = Narrow(values[i]);
        }
      }
    });
    return dense;
  }

  // A runtime adds up the vectors in float32, each with a rounding of about half the sum. Rows on
  // the boundary of one class must stay inside even if all of those go the same way.
  std::vector<double> Rho() const {
    if (machine_.type != svm::Type::kOneClass) return machine_.rho;
    const double share = (1 + model_.support_vectors.rows()) * 0x1p-25;
    return {machine_.rho[0] - share * std::abs(machine_.rho[0])};
  }

  // What the two operators share. ONNX adds its rho, where LIBSVM subtracts it.
  OnnxNode Machine(std::string_view type) {
    const svm::KernelFunction& kernel = machine_.kernel;
    OnnxNode node = OnnxNode::Ml(type);
    node.String("kernel_type", kKernelNames[static_cast<int>(kernel.kind)])
        .Floats("kernel_params",
                Narrow(std::array{kernel.gamma, kernel.coef0, 1.0 * kernel.degree}))
        .Floats("support_vectors", DenseVectors())
        .Floats("coefficients", Narrow(machine_.coefficients))
        .Floats("rho", Narrow(Rho(), -1));
    return node;
  }

  // The classes as whole numbers, or nothing if some are not.
  std::optional<std::vector<int64_t>> WholeClasses() const {
    std::vector<int64_t> labels;
    bool whole = arrow::is_numeric(model_.label_type->id());
    for (const std::string& name : model_.classes.values()) {
      whole &= absl::SimpleAtoi(name, &labels.emplace_back());
    }
    return whole ? std::optional(labels) : std::nullopt;
  }

  void AddProbabilitiesOutput() {
    graph_.AddOutput("probabilities", TensorProto::FLOAT, model_.classes.size());
    for (int c = 0; c < model_.classes.size(); ++c) {
      absl::StrAppend(&description_, "probabilities ", c, ": ", Printable(model_.classes[c]), "\n");
    }
  }

  // Names a machine's one decision value. Returns the name of the same values as a column.
  std::string AddDecision(const std::string& features, const std::string& name) {
    OnnxNode node = Machine("SVMRegressor");
    node.Int("n_supports", model_.support_vectors.rows());
    std::string column = graph_.Add(std::move(node), {features});
    graph_.Add(OnnxNode::Standard("Gather").Int("axis", 1), {column, graph_.Constant(0)}, {name});
    return column;
  }

  // For a classifier or one class. The operator for classifiers gives either decision values or
  // probabilities, so this is built from the one for regression.
  void AddTwoClasses(const std::string& features) {
    const std::string column = AddDecision(features, "decision");
    const std::string is_second = Cast(Apply("LessOrEqual", "decision", 0), TensorProto::INT64);
    const std::optional<std::vector<int64_t>> whole = WholeClasses();
    const std::string labels =
        whole ? graph_.Constant(*whole) : graph_.Constant(model_.classes.values());
    graph_.Add(OnnxNode::Standard("Gather"), {labels, is_second}, {"prediction"});
    graph_.AddOutput("prediction", whole ? TensorProto::INT64 : TensorProto::STRING, 0);
    if (!machine_.prob_b.empty()) {
      const std::string odds =
          Apply("Sub", Apply("Mul", column, -machine_.prob_a[0]), machine_.prob_b[0]);
      const std::string first = graph_.Add(OnnxNode::Standard("Sigmoid"), {odds});
      graph_.Add(OnnxNode::Standard("Concat").Int("axis", 1), {first, Complement(first)},
                 {"probabilities"});
      AddProbabilitiesOutput();
    }
    graph_.AddOutput("decision", TensorProto::FLOAT, 0);
    absl::StrAppend(&description_, "decision: positive for ", Printable(model_.classes[0]), "\n");
  }

  void AddManyClasses(const std::string& features) {
    OnnxNode node = Machine("SVMClassifier");
    node.Ints("vectors_per_class", machine_.support_counts);
    const std::optional<std::vector<int64_t>> whole = WholeClasses();
    whole ? node.Ints("classlabels_ints", *whole)
          : node.Strings("classlabels_strings", model_.classes.values());
    graph_.AddOutput("prediction", whole ? TensorProto::INT64 : TensorProto::STRING, 0);
    if (machine_.has_probabilities()) {
      node.Floats("prob_a", Narrow(machine_.prob_a)).Floats("prob_b", Narrow(machine_.prob_b));
      graph_.Add(std::move(node), {features}, {"prediction", "probabilities"});
      AddProbabilitiesOutput();
      return;
    }
    graph_.Add(std::move(node), {features}, {"prediction", "decision"});
    graph_.AddOutput("decision", TensorProto::FLOAT, machine_.decision_count());
    for (int c = 0; c < model_.classes.size(); ++c) {
      absl::StrAppend(&description_, "class ", c, ": ", Printable(model_.classes[c]), "\n");
    }
  }

  const Model& model_;
  const svm::Machine& machine_;
  OnnxGraph graph_;
  std::string description_;
  bool finite_ = true;
};

// Float32 cannot tell the values of a column apart if they lie close together, far from 0.
absl::Status CheckDigits(const Model& model) {
  for (const table::Adjustment& by : model.encoding.adjustments) {
    const double rounding = std::abs(by.offset) * std::numeric_limits<float>::epsilon() / 2;
    if (by.divisor == 1 || rounding <= kMostRounding * by.divisor) continue;
    int64_t place = by.column;
    auto column = model.encoding.numeric.begin();
    for (; place >= column->width; ++column) place -= column->width;
    return absl::OutOfRangeError(absl::StrCat("column ", Quoted(model.columns[column->column]),
                                              " varies by ", by.divisor, " around ", by.offset,
                                              ", which is lost in float32, the precision of ONNX; "
                                              "subtract a constant from it, and train again"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> SerializeOnnx(const Model& model, Runtime& runtime) {
  const int64_t vectors = model.support_vectors.rows();
  const int64_t features = FeatureCount(model.encoding);
  if (model.precomputed() || vectors == 0 || features == 0) {
    return absl::FailedPreconditionError(
        "ONNX has no operator for a precomputed kernel, or for a model without support vectors");
  }
  RETURN_IF_ERROR(CheckDigits(model));
  // The three more rows are the fills, offsets and divisors.
  double bytes = sizeof(float) * ((vectors + 3.0) * features + model.machine.coefficients.size());
  for (const table::CategoricalColumn& column : model.encoding.categorical) {
    for (const std::string& category : column.categories.values()) bytes += category.size();
  }
  const int64_t limit = std::min(kLargestFile, runtime.host_memory_limit() / kCopies);
  if (bytes > limit) {
    return absl::OutOfRangeError(
        absl::StrCat("ONNX holds support vectors densely, and these ", vectors, " of ", features,
                     " features would take over the ", limit / kMiB, " MiB that can be written"));
  }
  RETURN_IF_ERROR(runtime.ReserveHostMemory(kCopies * bytes));
  if (model.machine.type == svm::Type::kOneClass && model.machine.has_probabilities()) {
    runtime.Warn(
        "the exported model has lost its probabilities, because ONNX has none for a one-class "
        "model");
  }
  return Exporter(model).Run();
}

}  // namespace ballast::model
