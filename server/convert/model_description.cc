#include "server/convert/model_description.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/model/formats/libsvm/model_text.h"
#include "core/model/one_hot.h"
#include "server/convert/model_options.h"
#include "server/convert/summary_lists.h"
#include "server/convert/wire_text.h"

namespace ballast::server {
namespace {

using ColumnEncoding = v1::ModelDescription::ColumnEncoding;

constexpr int32_t kMostCategoriesListed = 100;

void DescribeKernel(const svm::KernelFunction& kernel, v1::ModelDescription& wire) {
  using Kind = svm::KernelKind;
  wire.set_kernel(ToWire(kernel.kind));
  if (kernel.kind == Kind::kLinear || kernel.kind == Kind::kPrecomputed) return;
  wire.set_gamma(kernel.gamma);
  if (kernel.kind != Kind::kRbf) wire.set_coef0(kernel.coef0);
  if (kernel.kind == Kind::kPolynomial) wire.set_degree(kernel.degree);
}

void DescribeClasses(const model::Model& model, v1::ModelDescription& wire) {
  wire.set_multi_label(model.multi_label());
  for (int32_t c = 0; c < model.classes.size(); ++c) {
    v1::ModelDescription::Class& added = *wire.add_classes();
    added.set_label(WireText(model.classes[c]));
    if (model.machine.has_pairs() && !wire.vectors_are_weights()) {
      added.set_support_vectors(model.machine.support_counts[c]);
    }
  }
  if (model.first_is_positive) wire.set_positive(wire.classes(0).label());
  for (int32_t i = 0; i < std::min<int64_t>(model.thresholds.size(), wire.classes_size()); ++i) {
    v1::ModelDescription::Threshold& added = *wire.add_thresholds();
    added.set_label(wire.classes(i).label());
    added.set_value(model.thresholds[i].value);
    added.set_purpose(WireText(model.thresholds[i].purpose));
  }
  Shorten(*wire.mutable_classes());
  Shorten(*wire.mutable_thresholds());
}

void DescribeCategories(const table::CategoricalColumn& column, ColumnEncoding& wire) {
  wire.set_role(v1::Column::CATEGORICAL);
  wire.set_features(column.feature_count());
  for (int32_t i = 0; i < std::min(column.categories.size(), kMostCategoriesListed); ++i) {
    wire.add_categories(WireText(column.categories[i]));
  }
  wire.set_categories_omitted(column.categories.size() - wire.categories_size());
  wire.set_other_feature(column.other_feature);
  wire.set_missing_feature(column.missing_feature);
}

// The column's numbers start at `first`.
void DescribeNumbers(const table::FeatureEncoding& encoding, const table::NumericColumn& column,
                     int64_t first, ColumnEncoding& wire) {
  const int64_t end = first + column.width;
  const int64_t flags = std::ranges::lower_bound(encoding.missing_features, end) -
                        std::ranges::lower_bound(encoding.missing_features, first);
  wire.set_role(v1::Column::NUMERIC);
  wire.set_features(column.width + flags);
  wire.set_missing_feature(flags > 0);
  if (column.is_vector) wire.set_vector_size(column.width);
  for (auto own =
           std::ranges::lower_bound(encoding.adjustments, first, {}, &table::Adjustment::column);
       own != encoding.adjustments.end() && own->column < end; ++own) {
    if (own->offset != 0 || own->divisor != 1) wire.set_scaled(true);
    if (column.is_vector) continue;
    wire.set_fill(own->fill);
    wire.set_offset(own->offset);
    wire.set_divisor(own->divisor);
  }
}

void DescribeColumns(const model::Model& model, v1::ModelDescription& wire) {
  for (const std::string& name : model.columns) {
    ColumnEncoding& added = *wire.add_columns();
    added.set_name(WireText(name));
    added.set_role(v1::Column::CARRIED);
  }
  for (const table::CategoricalColumn& column : model.encoding.categorical) {
    DescribeCategories(column, *wire.mutable_columns(column.column));
  }
  int64_t first = 0;
  for (const table::NumericColumn& column : model.encoding.numeric) {
    DescribeNumbers(model.encoding, column, first, *wire.mutable_columns(column.column));
    first += column.width;
  }
  for (const int column : model.label_columns) {
    wire.mutable_columns(column)->set_role(v1::Column::LABEL);
  }
  if (model.label) {
    wire.mutable_columns(*model.label)->set_role(v1::Column::LABEL);
    wire.set_label(wire.columns(*model.label).name());
  }
  Shorten(*wire.mutable_columns());
  wire.set_columns_omitted(model.columns.size() - wire.columns_size());
}

}  // namespace

v1::ModelDescription DescribeModel(const model::Model& model) {
  v1::ModelDescription wire;
  wire.set_format(model.imported ? v1::MODEL_FORMAT_LIBSVM : v1::MODEL_FORMAT_BALLAST);
  wire.set_type(ToWire(model.machine.type));
  DescribeKernel(model.machine.kernel, wire);
  wire.set_probabilities(model.machine.has_probabilities());
  wire.set_support_vectors(model.support_vectors.rows());
  wire.set_vectors_are_weights(model.machine.kernel.kind == svm::KernelKind::kLinear &&
                               !model.imported && model.support_rows.empty());
  // LIBSVM's features usually count from 1.
  const bool skips_zero = model.imported && !model::UsesIndexZero(model);
  wire.set_features(std::max<int64_t>(model::FeatureCount(model.encoding) - skips_zero, 0));
  DescribeClasses(model, wire);
  if (!model.imported) DescribeColumns(model, wire);
  return wire;
}

}  // namespace ballast::server
