#include "core/model/predict/column_mapping.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/columns/vectors.h"
#include "core/io/text/unicode.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/label_column.h"
#include "core/model/predict/trained_reading.h"
#include "core/table/columns.h"
#include "core/table/lineage.h"
#include "core/table/messages.h"

namespace ballast::model {
namespace {

// How many columns come before the lineage, which has no place in a match by position.
int OwnColumns(const std::vector<std::string>& names) {
  return names.rend() - std::find_if_not(names.rbegin(), names.rend(), table::IsLineage);
}

absl::StatusOr<io::ColumnPlaces> FindColumns(const Model& model, const arrow::Schema& schema) {
  const io::ExpectedTable expected = ExpectedTableOf(model);
  if (model.named_columns && HasNamedColumns(schema)) return expected.ByName(schema.field_names());
  const int given = expected.CountPositional(schema.field_names());
  io::ColumnPlaces places = expected.ByPosition(given);
  if (!places.empty()) return places;
  const int trained = expected.positional_columns();
  const int labels = model.label ? 1 : model.label_columns.size();
  return absl::InvalidArgumentError(absl::StrCat(
      model.named_columns ? "the input" : "the training table",
      " has no header, so columns are matched by position, but the input has ", given,
      " where the model needs ", trained,
      labels > 0
          ? absl::StrCat(", or ", trained - labels, " without the label", labels > 1 ? "s" : "")
          : ""));
}

absl::Status CheckShape(const arrow::Field& field, bool was_vector) {
  const arrow::DataType& type = *field.type();
  if (was_vector ? table::KindOf(type) == table::Kind::kVector : !table::IsNested(type)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "column ", Quoted(field.name()), " has the type ", type.ToString(),
      ", but the model was trained on ", was_vector ? "vectors" : "single values", " there"));
}

// Each row of JSON spells its own keys, and a second spelling would pass for a missing cell.
absl::Status CheckKeysAreSpelledAlike(const arrow::Schema& schema, const io::ColumnPlaces& places) {
  absl::flat_hash_map<std::string, int> matched;
  std::vector<bool> is_matched(schema.num_fields());
  for (const std::optional<int>& place : places) {
    if (!place) continue;
    matched[io::Folded(schema.field(*place)->name())] = *place;
    is_matched[*place] = true;
  }
  for (int i = 0; i < schema.num_fields(); ++i) {
    const auto other = matched.find(io::Folded(schema.field(i)->name()));
    if (is_matched[i] || other == matched.end()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the rows have both the keys ", Quoted(schema.field(other->second)->name()), " and ",
        Quoted(schema.field(i)->name()), "; spell each key alike in all rows"));
  }
  return absl::OkStatus();
}

absl::StatusOr<ColumnMapping> MapTrainedColumns(const Model& model, const io::Source& source,
                                                Runtime& runtime) {
  const arrow::Schema& schema = *source.schema();
  ASSIGN_OR_RETURN(const io::ColumnPlaces places, FindColumns(model, schema));
  if (source.format() == io::Format::kJsonLines) {
    RETURN_IF_ERROR(CheckKeysAreSpelledAlike(schema, places));
  }

  ColumnMapping mapping = {.encoding = model.encoding};
  std::vector<std::string> absent;
  // Turns an index into the model's columns into one into the scan's.
  const auto scan = [&](int& column, bool is_vector) {
    const std::optional<int> place = places[column];
    if (!place) {
      absent.push_back(model.columns[column]);
      return absl::OkStatus();
    }
    column = mapping.columns.size();
    mapping.columns.push_back(*place);
    return CheckShape(*schema.field(*place), is_vector);
  };
  for (auto& column : mapping.encoding.numeric)
    RETURN_IF_ERROR(scan(column.column, column.is_vector));
  for (auto& column : mapping.encoding.categorical) RETURN_IF_ERROR(scan(column.column, false));
  if (!absent.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the input lacks ", table::Count(absent.size(), "column"), " that the model needs: ",
        table::ListOf(absent), "; its columns are ", table::ListOf(schema.field_names())));
  }
  if (model.label && places[*model.label]) {
    const absl::Status is_single = scan(mapping.label.emplace(*model.label), false);
    if (!model.multi_label()) RETURN_IF_ERROR(is_single);
  }
  if (std::ranges::all_of(model.label_columns, [&](int i) { return places[i].has_value(); })) {
    mapping.label_columns = model.label_columns;
    for (int& column : mapping.label_columns) RETURN_IF_ERROR(scan(column, false));
  }
  ASSIGN_OR_RETURN(TrainedReading reading,
                   ReadAsTrained(source, model, places, runtime.BeginPhase(Phase::kRead)));
  mapping.source = std::move(reading.source);
  mapping.units = std::move(reading.units);
  return mapping;
}

// Takes `features`, which are single numbers, as LIBSVM's in order.
absl::Status TakeScalars(const Model& model, std::vector<int> features, int64_t needed,
                         ColumnMapping& mapping) {
  // Only a precomputed kernel has a use for columns that no support vector names.
  if (model.precomputed() ? std::ssize(features) < needed : std::ssize(features) != needed) {
    return absl::InvalidArgumentError(
        absl::StrCat("the input has ", table::Count(features.size(), "column"),
                     " of features, but the model uses ", needed,
                     ", and LIBSVM's format does not name them; "
                     "give it just those, or LIBSVM text, or use the model in Ballast's format"));
  }
  mapping = {.columns = std::move(features), .shifted = !UsesIndexZero(model)};
  for (int i = 0; i < std::ssize(mapping.columns); ++i) {
    mapping.encoding.numeric.push_back({.column = i});
    mapping.encoding.adjustments.push_back({.column = i});
  }
  return absl::OkStatus();
}

// A model that has no index 0 may have been trained on indices from 1, as is usual in LIBSVM text.
// Nothing but their size says whether a table's vectors count so too.
absl::Status GuessFirstIndex(const io::Source& source, int64_t needed, ColumnMapping& mapping,
                             Runtime& runtime) {
  constexpr int64_t kRowsLookedAt = 1024;
  int64_t size = 0;
  const auto look = [&](const io::Batch& batch) -> absl::Status {
    ASSIGN_OR_RETURN(const auto vectors, io::VectorColumn::Create(batch.data->column(0)));
    for (int64_t i = 0; i < vectors.rows(); ++i) size = std::max(size, vectors[i].size);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(source.Scan({.columns = mapping.columns, .end_row = kRowsLookedAt}, look));
  mapping.shifted = size <= needed;
  runtime.Warn(absl::StrCat("each vector has ", size,
                            " elements, and the first was taken as index ", mapping.shifted ? 1 : 0,
                            " of the model, whose last index is ", needed));
  return absl::OkStatus();
}

absl::StatusOr<ColumnMapping> MapImportedColumns(const Model& model, const io::Source& source,
                                                 Runtime& runtime) {
  const arrow::Schema& schema = *source.schema();
  std::optional<int> label = MarkedLabel(source);
  std::vector<int> vectors;
  std::vector<int> scalars;
  for (int i = 0, own = OwnColumns(schema.field_names()); i < own; ++i) {
    const bool is_vector = table::KindOf(*schema.field(i)->type()) == table::Kind::kVector;
    if (i != label) (is_vector ? vectors : scalars).push_back(i);
  }
  if (vectors.size() > 1) {
    return absl::InvalidArgumentError(
        "the input has several vector columns, and a model in LIBSVM's format does not say which "
        "one it takes; leave out the others");
  }
  ColumnMapping mapping = {.columns = vectors, .encoding = model.encoding};
  mapping.encoding.numeric.front().column = 0;
  const bool from_zero = UsesIndexZero(model);
  const int64_t needed = std::max<int64_t>(model.encoding.numeric_width() - !from_zero, 1);
  if (!vectors.empty() && !from_zero && source.format() != io::Format::kLibsvm) {
    RETURN_IF_ERROR(GuessFirstIndex(source, needed, mapping, runtime));
  }
  if (vectors.empty()) {
    const bool guesses = !label && std::ssize(scalars) > needed;
    if (guesses) {
      label = scalars.back();
      scalars.pop_back();
      runtime.Warn(absl::StrCat("the last column, ", Quoted(schema.field(*label)->name()),
                                ", was taken as the label, because the model uses only ", needed,
                                " features"));
    }
    RETURN_IF_ERROR(TakeScalars(model, std::move(scalars), needed, mapping));
    mapping.label_is_guessed = guesses;
  }
  if (label) {
    mapping.label = mapping.columns.size();
    mapping.columns.push_back(*label);
  }
  mapping.source = source.With({}, schema.fields());
  return mapping;
}

}  // namespace

absl::StatusOr<ColumnMapping> MapColumns(const Model& model, const io::Source& source,
                                         Runtime& runtime) {
  ASSIGN_OR_RETURN(ColumnMapping mapping, (model.imported ? MapImportedColumns : MapTrainedColumns)(
                                              model, source, runtime));
  const arrow::Schema& schema = *mapping.source->schema();
  // LIBSVM text states no width: each file is as wide as its own largest index.
  const bool libsvm = source.format() == io::Format::kLibsvm;
  const table::FeatureEncoding& encoding = mapping.encoding;
  mapping.any_width = (libsvm || model.imported) && encoding.sparse && !encoding.numeric.empty() &&
                      encoding.numeric.back().is_vector;
  mapping.shifted |= model.precomputed() && !model.serial_first && !libsvm;

  arrow::FieldVector fields;
  fields.reserve(mapping.columns.size());
  for (const int column : mapping.columns) fields.push_back(schema.field(column));
  mapping.schema = arrow::schema(std::move(fields));
  return mapping;
}

table::LabelSets LabelSetsOf(const Model& model, const ColumnMapping& mapping) {
  return {.columns = mapping.label ? std::vector{*mapping.label} : mapping.label_columns,
          .is_list = mapping.label.has_value(),
          .names = model.classes};
}

}  // namespace ballast::model
