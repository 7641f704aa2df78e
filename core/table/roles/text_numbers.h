// These functions handle numbers that a table stores as text, as Parquet, Arrow and DataFrames
// often do. They are read as the same cells would be in delimited text.

#pragma once

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/text/amounts.h"
#include "core/table/roles/survey.h"

namespace ballast::table {

// Returns the decimal mark of the column's numbers, if only one mark fits them.
std::optional<char> EvidentDecimal(const CellFacts& facts);

// Adds the counts of a column to those of its table, if it has only numbers and an evident mark.
void AddEvidentMarks(const CellFacts& facts, io::MarkCounts& table);

// Returns the mark that WeighEvidence gives the column, or InvalidArgument if it gives none.
absl::StatusOr<char> WeighDecimal(std::string_view column, const ColumnSurvey& survey,
                                  const io::MarkEvidence& evidence);

// Returns how the column's numbers read with that mark.
const CellFacts::Reading& ReadingOf(const CellFacts& facts, char decimal);

// Returns whether every cell is missing or a number, and all the numbers have one notation. Codes
// such as 007, and those too long for an int64, do not count as numbers.
bool HoldsNumbers(const CellFacts& facts, char decimal);

// For such a column, returns the survey that its numbers would give if they were stored as numbers.
ColumnSurvey AsNumbers(const ColumnSurvey& survey, char decimal);

// Returns InvalidArgument, with an example, if the column's numbers differ in their decimal mark or
// unit.
absl::Status CheckOneNotation(std::string_view column, const ColumnSurvey& survey, char decimal);

// WithDecimal returns the field with a tag that tells ReadNumbers its decimal mark. DecimalOf
// returns the mark that a field has.
std::shared_ptr<arrow::Field> WithDecimal(const std::shared_ptr<arrow::Field>& field, char decimal);
char DecimalOf(const arrow::Field& field);

}  // namespace ballast::table
