#include "core/table/inspect.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/spelling.h"
#include "core/io/columns/vectors.h"
#include "core/io/source.h"
#include "core/table/classes.h"
#include "core/table/label_sets.h"
#include "core/table/roles/interpret.h"

namespace ballast::table {
namespace {

// Of the progress: where counting cells ends, and where finding roles does. Classes are the rest.
constexpr double kCellsEnd = 0.6;
constexpr double kRolesEnd = 0.8;

struct Counts {
  int64_t missing = 0;
  int64_t size = 0;
};

absl::StatusOr<Counts> CountCells(const std::shared_ptr<arrow::Array>& cells, int64_t first_row) {
  Counts counts = {.missing = cells->ComputeLogicalNullCount()};
  if (io::IsVector(*cells->type())) {
    ASSIGN_OR_RETURN(const auto vectors, io::VectorColumn::Create(cells, first_row));
    for (int64_t i = 0; i < vectors.rows(); ++i) {
      counts.size = std::max<int64_t>(counts.size, vectors[i].size);
    }
  } else if (arrow::is_floating(cells->type_id())) {
    std::shared_ptr<arrow::Array> reals = cells;
    if (cells->type_id() != arrow::Type::DOUBLE) {
      ASSIGN_OR_RETURN(reals, io::FromArrow(arrow::compute::Cast(*cells, arrow::float64())));
    }
    const auto& values = static_cast<const arrow::DoubleArray&>(*reals);
    for (int64_t i = 0; i < values.length(); ++i) {
      counts.missing += std::isnan(values.Value(i)) && values.IsValid(i);
    }
  }
  return counts;
}

// Fills in `columns` but for their roles.
absl::Status CountCells(const io::Source& source, const Progress& progress,
                        std::vector<Inspection::Column>& columns) {
  for (const auto& field : source.schema()->fields()) {
    columns.push_back(
        {.name = field->name(),
         .type = io::IsVector(*field->type()) ? "vector" : field->type()->ToString()});
  }
  const auto count = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    std::vector<Counts> counts;
    for (int c = 0; c < batch.data->num_columns(); ++c) {
      const absl::StatusOr<Counts> counted = CountCells(batch.data->column(c), batch.first_row);
      if (!counted.ok()) return io::Within("column " + Quoted(columns[c].name), counted.status());
      counts.push_back(*counted);
    }
    return [&, counts = std::move(counts)] {
      for (size_t c = 0; c < counts.size(); ++c) {
        columns[c].missing += counts[c].missing;
        columns[c].size = std::max(columns[c].size, counts[c].size);
      }
      return absl::OkStatus();
    };
  };
  return source.Map({.progress = progress}, count);
}

absl::Status AddClasses(const io::Source& source, const Progress& progress, Inspection& found) {
  const absl::StatusOr<Classes> classes = CountClasses(source, *found.label, progress);
  // Every cell has been read by now, so this is the label's fault.
  if (absl::IsInvalidArgument(classes.status())) {
    found.warnings.emplace_back(classes.status().message());
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(classes.status());
  for (int c = 0; c < classes->size(); ++c) {
    found.classes.push_back({classes->names[c], classes->counts[c]});
  }
  std::ranges::stable_sort(found.classes, std::greater(), &Inspection::Class::rows);
  return absl::OkStatus();
}

// Describes a table that marks its own sets of labels. Each label stands for a class.
absl::StatusOr<Inspection> InspectLabelSets(const io::Source& source, const RoleOptions& options,
                                            const Progress& progress) {
  Inspection found;
  ASSIGN_OR_RETURN(const std::vector<int> columns, FindLabelColumns(source, {}));
  found.label = columns.front();
  RETURN_IF_ERROR(CountCells(source, progress.Part(0, kCellsEnd), found.columns));
  ASSIGN_OR_RETURN(
      const Interpretation read,
      InterpretWithLabels(source, columns, options, progress.Part(kCellsEnd, kRolesEnd)));
  for (size_t c = 0; c < read.roles.size(); ++c) found.columns[c].role = read.roles[c];
  ASSIGN_OR_RETURN(const LabelSets sets,
                   CountLabelSets(source, columns, progress.Part(kRolesEnd, 1)));
  for (int c = 0; c < sets.size(); ++c) found.classes.push_back({sets.names[c], sets.counts[c]});
  std::ranges::stable_sort(found.classes, std::greater(), &Inspection::Class::rows);
  return found;
}

}  // namespace

absl::StatusOr<Inspection> Inspect(const io::Source& source, const std::string& label,
                                   const RoleOptions& options, const Progress& progress) {
  if (label.empty() && HasLabelSets(source)) return InspectLabelSets(source, options, progress);
  Inspection found;
  const absl::StatusOr<int> chosen = ChooseLabel(*source.schema(), label, source.label_column());
  if (chosen.ok()) {
    found.label = *chosen;
  } else if (label.empty()) {
    found.warnings.emplace_back(chosen.status().message());
  } else {
    return chosen.status();
  }
  RETURN_IF_ERROR(DeclaredRoles(*source.schema(), found.label, options).status());
  RETURN_IF_ERROR(CountCells(source, progress.Part(0, kCellsEnd), found.columns));
  std::vector<absl::Status> doubts;
  ASSIGN_OR_RETURN(
      const Interpretation read,
      Interpret(source, found.label, options, progress.Part(kCellsEnd, kRolesEnd), &doubts));
  if (found.label) doubts.push_back(io::CheckLabelSpellings(source, *found.label));
  for (const absl::Status& doubt : doubts) {
    if (doubt.ok()) continue;
    found.warnings.push_back(absl::StrCat("other commands will stop here: ", doubt.message()));
  }
  for (size_t c = 0; c < read.roles.size(); ++c) found.columns[c].role = read.roles[c];
  if (found.label) RETURN_IF_ERROR(AddClasses(*read.source, progress.Part(kRolesEnd, 1), found));
  return found;
}

}  // namespace ballast::table
