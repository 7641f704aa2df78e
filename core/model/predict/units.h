// Compares the currencies and percent signs of new cells with those of a model's training table.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/table/roles/survey.h"

namespace ballast::model {

// Returns whether a column could be misread for its unit. A currency that one table leaves out
// cannot be.
bool UnitsDiffer(std::string_view trained, std::string_view given);

// Returns text such as "percentages" or "plain numbers".
std::string DescribeUnit(std::string_view unit);

// The unit of a column of numbers that are stored as text, some of which may be bad.
class UsualUnit {
 public:
  // Takes the unit that most cells have, which may be none. A tie goes to the `trained` one.
  UsualUnit(const table::ColumnSurvey& survey, char decimal, const std::string& trained);

  const std::string& unit() const { return unit_; }
  // Returns what is wrong with a cell, if it is a number in another unit.
  std::optional<std::string> FaultOf(std::string_view cell) const;

 private:
  char decimal_;
  std::string unit_;
  std::string expected_;  // Of a cell that has a unit.
};

}  // namespace ballast::model
