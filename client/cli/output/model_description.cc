#include "client/cli/output/model_description.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace ballast::cli {
namespace {

using absl::StrCat;

using ColumnEncoding = v1::ModelDescription::ColumnEncoding;

constexpr int kMostEncodingsShown = 200;
constexpr int kCategoriesWidth = 45;

std::string PurposeOf(const v1::ModelDescription& model) {
  if (model.multi_label())
    return StrCat("A classifier of ", FormatCount(model.classes_size(), "label"));
  if (model.type() == v1::TrainOptions::ONE_CLASS) return "A one-class model";
  if (model.classes().empty()) return "A regression model";
  return StrCat("A classifier of ", FormatCount(model.classes_size(), "class", "classes"));
}

std::string DescribeEncoding(const ColumnEncoding& column) {
  Cells parts;
  if (column.role() == v1::Column::CATEGORICAL) {
    const Cells names(column.categories().begin(), column.categories().end());
    const int64_t count = std::ssize(names) + column.categories_omitted();
    const bool is_listed = !names.empty() && column.categories_omitted() == 0;
    parts.push_back(StrCat("one-hot: ", is_listed ? JoinNames(names, kCategoriesWidth)
                                                  : FormatCount(count, "category", "categories")));
    if (column.other_feature()) parts.emplace_back("one for the others");
  } else if (column.has_vector_size()) {
    parts.push_back(
        StrCat("vector of ", FormatCount(column.vector_size()), column.scaled() ? ", scaled" : ""));
  } else if (column.role() == v1::Column::NUMERIC) {
    parts.push_back(column.scaled()
                        ? absl::StrFormat("(x %c %.6g) / %.6g", column.offset() < 0 ? '+' : '-',
                                          std::abs(column.offset()), column.divisor())
                        : "as it is");
    if (column.has_fill()) parts.push_back(absl::StrFormat("%.6g if missing", column.fill()));
  }
  if (column.missing_feature()) parts.emplace_back("flags missing cells");
  return absl::StrJoin(parts, "; ");
}

std::string EncodingTable(const v1::ModelDescription& model) {
  TextTable table("llrl");
  table.Add({"Column", "Role", "Features", "Encoding"});
  const int shown = std::min(model.columns_size(), kMostEncodingsShown);
  for (int i = 0; i < shown; ++i) {
    const ColumnEncoding& column = model.columns(i);
    const bool is_unused = column.role() == v1::Column::CARRIED;
    Cells row = {column.name(),
                 is_unused ? "not used" : SpellEnum(v1::Column::Role_Name(column.role()))};
    if (!is_unused && column.role() != v1::Column::LABEL) {
      row.insert(row.end(), {FormatCount(column.features()), DescribeEncoding(column)});
    }
    table.Add(row);
  }
  const int more = model.columns_size() + model.columns_omitted() - shown;
  return StrCat(table.Render(kIndent),
                more > 0 ? StrCat(kIndent, "and ", FormatCount(more), " more; see --json\n") : "");
}

std::string DescribeKernelOf(const v1::ModelDescription& model) {
  std::string text = SpellEnum(v1::TrainOptions::Kernel_Name(model.kernel()));
  if (model.has_gamma()) absl::StrAppend(&text, ", gamma = ", model.gamma());
  if (model.has_degree()) absl::StrAppend(&text, ", degree ", model.degree());
  if (model.has_coef0()) absl::StrAppend(&text, ", coef0 = ", model.coef0());
  return text;
}

void AddClasses(const v1::ModelDescription& model, TextTable& facts) {
  constexpr int kClassesWidth = 70;
  Cells names;
  for (const auto& one : model.classes()) {
    names.push_back(
        one.has_support_vectors()
            ? StrCat(one.label(), " (", FormatCount(one.support_vectors(), "vector"), ")")
            : one.label());
  }
  if (!names.empty()) {
    facts.Add({model.multi_label() ? "Labels" : "Classes", JoinNames(names, kClassesWidth)});
  }
  if (!model.positive().empty()) facts.Add({"Positive class", model.positive()});
  const int shown = std::min(model.thresholds_size(), kMostClassesShown);
  for (int i = 0; i < shown; ++i) {
    const v1::ModelDescription::Threshold& threshold = model.thresholds(i);
    facts.Add({i == 0 ? "Threshold" : "",
               absl::StrFormat("%s%.4g, chosen for %s",
                               model.multi_label() ? threshold.label() + ": " : "",
                               threshold.value(), threshold.purpose())});
  }
  if (shown < model.thresholds_size()) {
    facts.Add(
        {"", StrCat("and ", FormatCount(model.thresholds_size() - shown), " more; see --json")});
  }
}

}  // namespace

void DescribeModelFile(const v1::ModelDescription& model, SummaryPage& page) {
  page.headline = StrCat(PurposeOf(model), ", on ", FormatCount(model.features(), "feature"));
  if (!model.columns().empty()) page.classes = EncodingTable(model);
  page.facts.Add({"Type", SpellEnum(v1::TrainOptions::Type_Name(model.type()))});
  page.facts.Add({"Kernel", DescribeKernelOf(model)});
  if (!model.label().empty()) page.facts.Add({"Label", model.label()});
  AddClasses(model, page.facts);
  page.facts.Add({"Probabilities", model.probabilities() ? "yes" : "no"});
  page.facts.Add(
      {"Vectors", FormatCount(model.support_vectors(),
                              model.vectors_are_weights() ? "weight vector" : "support vector")});
  page.facts.Add({"Format", StrCat(model.format() == v1::MODEL_FORMAT_LIBSVM
                                       ? "LIBSVM's, which names no columns"
                                       : StrCat("Ballast's, version ", model.format_version()),
                                   ", ", FormatBytes(model.model_bytes()))});
}

}  // namespace ballast::cli
