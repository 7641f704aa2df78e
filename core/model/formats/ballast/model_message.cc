#include "core/model/formats/ballast/model_message.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/label_type.h"

namespace ballast::model {
namespace {

using Label = v1::Model::Label;
using Kernel = v1::Model::Kernel;
using Strings = google::protobuf::RepeatedPtrField<std::string>;

constexpr std::pair<Kernel::Kind, svm::KernelKind> kKernelKinds[] = {
    {Kernel::LINEAR, svm::KernelKind::kLinear},
    {Kernel::POLYNOMIAL, svm::KernelKind::kPolynomial},
    {Kernel::RBF, svm::KernelKind::kRbf},
    {Kernel::SIGMOID, svm::KernelKind::kSigmoid},
    {Kernel::PRECOMPUTED, svm::KernelKind::kPrecomputed},
};

constexpr std::pair<v1::Model::Type, svm::Type> kTypes[] = {
    {v1::Model::C_SVC, svm::Type::kCSvc},         {v1::Model::NU_SVC, svm::Type::kNuSvc},
    {v1::Model::ONE_CLASS, svm::Type::kOneClass}, {v1::Model::EPSILON_SVR, svm::Type::kEpsilonSvr},
    {v1::Model::NU_SVR, svm::Type::kNuSvr},
};

// All but decimals, which have parameters.
constexpr std::pair<Label::Type, const std::shared_ptr<arrow::DataType>& (*)()> kLabelTypes[] = {
    {Label::TEXT, arrow::utf8},       {Label::BINARY, arrow::binary},
    {Label::BOOLEAN, arrow::boolean}, {Label::INT8, arrow::int8},
    {Label::INT16, arrow::int16},     {Label::INT32, arrow::int32},
    {Label::INT64, arrow::int64},     {Label::UINT8, arrow::uint8},
    {Label::UINT16, arrow::uint16},   {Label::UINT32, arrow::uint32},
    {Label::UINT64, arrow::uint64},   {Label::FLOAT32, arrow::float32},
    {Label::FLOAT64, arrow::float64},
};

constexpr auto kFirst = [](const auto& pair) { return pair.first; };

template <typename Range, typename Field>
void Assign(const Range& range, Field* field) {
  field->Assign(range.begin(), range.end());
}

template <typename Container, typename Field>
Container Copy(const Field& field) {
  return Container(field.begin(), field.end());
}

void WriteLabel(const Model& model, Label& label) {
  if (model.label) label.set_column(*model.label);
  label.set_multi_label(model.multi_label());
  Assign(model.label_columns, label.mutable_columns());
  label.set_first_is_positive(model.first_is_positive);
  Assign(model.spellings, label.mutable_spellings());
  Assign(model.classes.values(), label.mutable_classes());
  for (const auto& [stored, type] : kLabelTypes) {
    if (type()->id() == model.label_type->id()) label.set_type(stored);
  }
  if (arrow::is_decimal(model.label_type->id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*model.label_type);
    label.set_type(Label::DECIMAL);
    label.set_precision(decimal.precision());
    label.set_scale(decimal.scale());
  }
}

// Null if there is no such type.
std::shared_ptr<arrow::DataType> ReadLabelType(const Label& label) {
  for (const auto& [stored, type] : kLabelTypes) {
    if (stored == label.type()) return type();
  }
  return label.type() == Label::DECIMAL ? DecimalType(label.precision(), label.scale()) : nullptr;
}

absl::StatusOr<table::Vocabulary> ReadVocabulary(const Strings& values) {
  table::Vocabulary vocabulary;
  for (const std::string& value : values) {
    if (vocabulary.Find(value) != table::kUnseen) {
      return absl::InvalidArgumentError(absl::StrCat("it lists ", Quoted(value), " twice"));
    }
    vocabulary.Add(value);
  }
  return vocabulary;
}

void WriteEncoding(const table::FeatureEncoding& encoding, v1::Model& message) {
  for (const table::CategoricalColumn& column : encoding.categorical) {
    v1::Model::CategoricalColumn& stored = *message.add_categorical_columns();
    stored.set_column(column.column);
    Assign(column.categories.values(), stored.mutable_categories());
    stored.set_other_feature(column.other_feature);
    stored.set_missing_feature(column.missing_feature);
  }
  for (const table::NumericColumn& column : encoding.numeric) {
    v1::Model::NumericColumn& stored = *message.add_numeric_columns();
    stored.set_column(column.column);
    if (column.is_vector) stored.set_vector_size(column.width);
  }
  message.set_sparse_numbers(encoding.sparse);
  Assign(encoding.missing_features, message.mutable_missing_features());
  v1::Model::Adjustments& stored = *message.mutable_adjustments();
  for (const table::Adjustment& adjustment : encoding.adjustments) {
    stored.add_indices(adjustment.column);
    stored.add_fills(adjustment.fill);
    stored.add_offsets(adjustment.offset);
    stored.add_divisors(adjustment.divisor);
  }
}

absl::StatusOr<table::FeatureEncoding> ReadEncoding(const v1::Model& message) {
  table::FeatureEncoding encoding = {
      .sparse = message.sparse_numbers(),
      .missing_features = Copy<std::vector<int32_t>>(message.missing_features())};
  for (const v1::Model::CategoricalColumn& stored : message.categorical_columns()) {
    ASSIGN_OR_RETURN(table::Vocabulary categories, ReadVocabulary(stored.categories()));
    encoding.categorical.push_back({.column = stored.column(),
                                    .categories = std::move(categories),
                                    .other_feature = stored.other_feature(),
                                    .missing_feature = stored.missing_feature()});
  }
  for (const v1::Model::NumericColumn& stored : message.numeric_columns()) {
    encoding.numeric.push_back({.column = stored.column(),
                                .is_vector = stored.has_vector_size(),
                                .width = stored.has_vector_size() ? stored.vector_size() : 1});
  }
  const v1::Model::Adjustments& stored = message.adjustments();
  const int size = stored.indices_size();
  if (stored.fills_size() != size || stored.offsets_size() != size ||
      stored.divisors_size() != size) {
    return absl::InvalidArgumentError("the lists of its scaling differ in length");
  }
  for (int i = 0; i < size; ++i) {
    encoding.adjustments.push_back({.column = stored.indices(i),
                                    .fill = stored.fills(i),
                                    .offset = stored.offsets(i),
                                    .divisor = stored.divisors(i)});
  }
  return encoding;
}

void WriteRecord(const io::ReadRecord& record, v1::Model::Reading& stored) {
  if (record.delimiter != '\0') stored.set_delimiter(std::string(1, record.delimiter));
  stored.set_units_row(record.units_row);
  Assign(record.missing_values, stored.mutable_missing_values());
  for (const auto& [column, notation] : record.notations) {
    stored.add_notation_columns(column);
    v1::Model::Reading::Notation& added = *stored.add_notations();
    added.set_decimal_comma(notation.decimal == ',');
    added.set_grouped(notation.is_grouped);
    added.set_unit(notation.unit);
  }
}

absl::StatusOr<io::ReadRecord> ReadRecord(const v1::Model::Reading& stored) {
  if (stored.delimiter().size() > 1 || stored.notations_size() != stored.notation_columns_size()) {
    return absl::InvalidArgumentError("its record of how the training table was read is malformed");
  }
  io::ReadRecord record = {
      .delimiter = stored.delimiter().empty() ? '\0' : stored.delimiter().front(),
      .units_row = stored.units_row(),
      .missing_values = Copy<std::vector<std::string>>(stored.missing_values())};
  for (int i = 0; i < stored.notations_size(); ++i) {
    const v1::Model::Reading::Notation& notation = stored.notations(i);
    record.notations[stored.notation_columns(i)] = {.decimal = notation.decimal_comma() ? ',' : '.',
                                                    .is_grouped = notation.grouped(),
                                                    .unit = notation.unit()};
  }
  return record;
}

void WriteMachine(const svm::Machine& machine, v1::Model& message) {
  for (const auto& [stored, type] : kTypes) {
    if (type == machine.type) message.set_type(stored);
  }
  Kernel& kernel = *message.mutable_kernel();
  for (const auto& [stored, kind] : kKernelKinds) {
    if (kind == machine.kernel.kind) kernel.set_kind(stored);
  }
  kernel.set_gamma(machine.kernel.gamma);
  kernel.set_coef0(machine.kernel.coef0);
  kernel.set_degree(machine.kernel.degree);
  Assign(machine.support_counts, message.mutable_support_counts());
  Assign(machine.rho, message.mutable_rho());
  Assign(machine.prob_a, message.mutable_prob_a());
  Assign(machine.prob_b, message.mutable_prob_b());
  Assign(machine.density_marks, message.mutable_density_marks());
}

absl::StatusOr<svm::Machine> ReadMachine(const v1::Model& message) {
  const Kernel& kernel = message.kernel();
  const auto* kind = std::ranges::find(kKernelKinds, kernel.kind(), kFirst);
  const auto* type = std::ranges::find(kTypes, message.type(), kFirst);
  if (kind == std::end(kKernelKinds) || type == std::end(kTypes)) {
    return absl::InvalidArgumentError("its machine or its kernel is of no known kind");
  }
  return svm::Machine{
      .type = type->second,
      .multi_label = message.label().multi_label(),
      .kernel = {.kind = kind->second,
                 .gamma = kernel.gamma(),
                 .coef0 = kernel.coef0(),
                 .degree = kernel.degree()},
      .support_counts = Copy<std::vector<int64_t>>(message.support_counts()),
      .rho = Copy<std::vector<double>>(message.rho()),
      .prob_a = Copy<std::vector<double>>(message.prob_a()),
      .prob_b = Copy<std::vector<double>>(message.prob_b()),
      .density_marks = Copy<std::vector<double>>(message.density_marks()),
  };
}

void WriteShape(const kernels::MatrixView& matrix, v1::Model::Matrix& stored) {
  stored.set_rows(matrix.rows);
  stored.set_columns(matrix.columns);
  stored.set_sparse(matrix.sparse());
}

// `array_of(message)` returns where a message keeps those numbers, of which no integer is negative.
template <typename T, typename ArrayOf>
LongArray ArrayOfNumbers(const T* numbers, int64_t size, ArrayOf array_of) {
  return {size, sizeof(T) + std::is_integral_v<T>,
          [=](int64_t begin, int64_t end, v1::Model& message) {
            array_of(message)->Assign(numbers + begin, numbers + end);
          }};
}

bool HasItsShape(const v1::Model::Matrix& stored, const StoredArrays& arrays) {
  if (!arrays.float_values.empty() && !arrays.double_values.empty()) return false;
  if (stored.rows() < 0 || stored.rows() > std::numeric_limits<int32_t>::max()) return false;
  const int64_t values = arrays.float_values.size() + arrays.double_values.size();
  const Buffer<int32_t>& lengths = arrays.row_lengths;
  if (!stored.sparse()) {
    return lengths.empty() && arrays.value_columns.empty() &&
           stored.rows() * stored.columns() == values;
  }
  return std::ssize(lengths) == stored.rows() && std::ssize(arrays.value_columns) == values &&
         std::ranges::all_of(lengths, [](int32_t length) { return length >= 0; }) &&
         std::accumulate(lengths.begin(), lengths.end(), int64_t{0}) == values;
}

// This uses up the arrays of the matrix.
absl::StatusOr<table::Matrix> ReadMatrix(const v1::Model::Matrix& stored, StoredArrays& arrays) {
  if (!HasItsShape(stored, arrays)) {
    return absl::InvalidArgumentError("its support vectors do not have the shape that it states");
  }
  table::Matrix::Values values = std::move(arrays.float_values);
  if (!arrays.double_values.empty()) values = std::move(arrays.double_values);
  if (!stored.sparse()) return table::Matrix(std::move(values), stored.rows(), stored.columns());
  Buffer<int64_t> starts(1, 0);
  for (const int32_t length : arrays.row_lengths) starts.push_back(starts.back() + length);
  return table::Matrix(std::move(values), std::move(arrays.value_columns), std::move(starts),
                       stored.columns());
}

}  // namespace

std::vector<LongArray> LongArraysOf(const Model& model) {
  const kernels::MatrixView matrix = model.support_vectors.view();
  std::vector<LongArray> arrays = {
      ArrayOfNumbers(model.machine.coefficients.data(), model.machine.coefficients.size(),
                     [](v1::Model& of) { return of.mutable_coefficients(); }),
      ArrayOfNumbers(model.support_rows.data(), model.support_rows.size(),
                     [](v1::Model& of) { return of.mutable_support_rows(); })};
  matrix.Visit([&]<typename T>(const T* values) {
    arrays.push_back(ArrayOfNumbers(values, matrix.stored_values(), [](v1::Model& of) {
      if constexpr (std::is_same_v<T, float>) {
        return of.mutable_support_vectors()->mutable_float_values();
      } else {
        return of.mutable_support_vectors()->mutable_double_values();
      }
    }));
  });
  if (!matrix.sparse()) return arrays;
  const auto write_lengths = [matrix](int64_t begin, int64_t end, v1::Model& message) {
    auto& lengths = *message.mutable_support_vectors()->mutable_row_lengths();
    lengths.Clear();
    for (int64_t row = begin; row < end; ++row) {
      lengths.Add(matrix.row_starts[row + 1] - matrix.row_starts[row]);
    }
  };
  arrays.push_back({matrix.rows, sizeof(int32_t) + 1, write_lengths});
  arrays.push_back(ArrayOfNumbers(matrix.value_columns, matrix.stored_values(), [](v1::Model& of) {
    return of.mutable_support_vectors()->mutable_value_columns();
  }));
  return arrays;
}

v1::Model ToMessage(const Model& model) {
  v1::Model message = WithoutLongArrays(model);
  for (const LongArray& array : LongArraysOf(model)) array.write(0, array.size, message);
  return message;
}

v1::Model WithoutLongArrays(const Model& model) {
  v1::Model message;
  Assign(model.columns, message.mutable_columns());
  message.set_named_columns(model.named_columns);
  message.set_imported(model.imported);
  message.set_exact_text(model.exact_text);
  message.set_likeliest_with_probabilities(model.likeliest_with_probabilities);
  WriteLabel(model, *message.mutable_label());
  for (const Threshold& threshold : model.thresholds) {
    v1::Model::Threshold& stored = *message.add_thresholds();
    stored.set_value(threshold.value);
    stored.set_purpose(threshold.purpose);
  }
  WriteRecord(model.record, *message.mutable_reading());
  WriteEncoding(model.encoding, message);
  WriteMachine(model.machine, message);
  message.mutable_kernel()->set_serial_first(model.serial_first);
  WriteShape(model.support_vectors.view(), *message.mutable_support_vectors());
  return message;
}

void StoredArrays::Append(const v1::Model& part) {
  const auto append = [](const auto& field, auto& to) {
    to.insert(to.end(), field.begin(), field.end());
  };
  append(part.coefficients(), coefficients);
  append(part.support_rows(), support_rows);
  append(part.support_vectors().float_values(), float_values);
  append(part.support_vectors().double_values(), double_values);
  append(part.support_vectors().row_lengths(), row_lengths);
  append(part.support_vectors().value_columns(), value_columns);
}

absl::StatusOr<Model> FromMessage(const v1::Model& message) {
  StoredArrays arrays;
  arrays.Append(message);
  return FromMessage(message, std::move(arrays));
}

absl::StatusOr<Model> FromMessage(const v1::Model& message, StoredArrays arrays) {
  Model model = {.columns = Copy<std::vector<std::string>>(message.columns()),
                 .named_columns = message.named_columns(),
                 .imported = message.imported(),
                 .label_columns = Copy<std::vector<int>>(message.label().columns()),
                 .label_type = ReadLabelType(message.label()),
                 .first_is_positive = message.label().first_is_positive(),
                 .likeliest_with_probabilities = message.likeliest_with_probabilities(),
                 .exact_text = message.exact_text(),
                 .spellings = Copy<std::vector<std::string>>(message.label().spellings()),
                 .serial_first = message.kernel().serial_first(),
                 .support_rows = std::move(arrays.support_rows)};
  // A label in column 0 need not say so.
  if (message.label().has_column() ||
      (message.type() != v1::Model::ONE_CLASS && model.label_columns.empty())) {
    model.label = message.label().column();
  }
  for (const v1::Model::Threshold& stored : message.thresholds()) {
    model.thresholds.push_back({stored.value(), stored.purpose()});
  }
  ASSIGN_OR_RETURN(model.classes, ReadVocabulary(message.label().classes()));
  ASSIGN_OR_RETURN(model.record, ReadRecord(message.reading()));
  ASSIGN_OR_RETURN(model.encoding, ReadEncoding(message));
  ASSIGN_OR_RETURN(model.machine, ReadMachine(message));
  model.machine.coefficients = std::move(arrays.coefficients);
  ASSIGN_OR_RETURN(model.support_vectors, ReadMatrix(message.support_vectors(), arrays));
  RETURN_IF_ERROR(Validate(model));
  return model;
}

}  // namespace ballast::model
