#include "core/model/label_column.h"

#include <cmath>

#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "core/io/columns/label_names.h"
#include "core/io/columns/spelling.h"
#include "core/io/text/amounts.h"
#include "core/model/label_type.h"
#include "core/table/columns.h"
#include "core/table/numbers.h"

namespace ballast::model {

std::optional<int> MarkedLabel(const io::Source& source) {
  const arrow::Schema& schema = *source.schema();
  const absl::StatusOr<int> label = table::ChooseLabel(schema, "", source.label_column());
  if (!label.ok()) return std::nullopt;
  const bool marked = source.label_column() || io::NamesALabel(schema.field(*label)->name());
  return marked ? std::optional(*label) : std::nullopt;
}

// LIBSVM text has no types, and its users expect whole labels back as integers.
std::shared_ptr<arrow::DataType> LabelType(const io::Source& source,
                                           const table::Classes& classes) {
  if (source.format() == io::Format::kLibsvm &&
      TypedLabels(classes.names.values(), arrow::int64()).ok()) {
    return arrow::int64();
  }
  return PredictionType(source.schema()->field(classes.column)->type());
}

std::vector<std::string> LabelSpellings(const io::Source& source, const table::Classes& classes,
                                        const arrow::DataType& type) {
  if (!arrow::is_numeric(type.id())) return {};
  std::vector<std::string> spellings = classes.names.values();
  bool differs = false;
  for (std::string& name : spellings) {
    const std::optional<double> number = table::ParseNumber(name);
    const auto spelling = number ? io::SpellingOf(source, classes.column, *number) : std::nullopt;
    // A float64 may not tell a long integer from its neighbour.
    const auto spelled = spelling ? io::ParseAmount(*spelling, '.') : std::nullopt;
    if (!spelled || spelled->value != number || std::abs(*number) >= 0x1p53) continue;
    differs |= *spelling != (arrow::is_floating(type.id()) ? name + ".0" : name);
    name = *spelling;
  }
  if (!differs) spellings.clear();
  return spellings;
}

}  // namespace ballast::model
