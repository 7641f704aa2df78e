#include "core/model/predict/units.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/text.h"
#include "core/io/text/amounts.h"

namespace ballast::model {
namespace {

// Each sign, and the code of the currency that it most often stands for.
constexpr std::pair<std::string_view, std::string_view> kCurrencySigns[] = {
    {"$", "USD"}, {"US$", "USD"}, {"€", "EUR"}, {"£", "GBP"}, {"¥", "JPY"}, {"₹", "INR"}};

std::string_view CurrencyCode(std::string_view unit) {
  for (const auto& [sign, code] : kCurrencySigns) {
    if (unit == sign) return code;
  }
  return unit;
}

// Returns the value and the unit of a cell that is a number.
std::optional<std::pair<double, std::string>> ReadAmount(std::string_view cell, char decimal) {
  cell = absl::StripAsciiWhitespace(cell);
  const std::optional<io::Number> number = io::ParseAmount(cell, decimal);
  if (!number) return std::nullopt;
  io::AmountStyle style;
  style.Add(cell, decimal);
  return std::pair(number->value, style.unit());
}

}  // namespace

bool UnitsDiffer(std::string_view trained, std::string_view given) {
  if (trained == io::kPercent || given == io::kPercent) return trained != given;
  return !trained.empty() && !given.empty() && CurrencyCode(trained) != CurrencyCode(given);
}

std::string DescribeUnit(std::string_view unit) {
  if (unit == io::kPercent) return "percentages";
  return unit.empty() ? "plain numbers" : absl::StrCat("amounts in ", Quoted(unit));
}

UsualUnit::UsualUnit(const table::ColumnSurvey& survey, char decimal, const std::string& trained)
    : decimal_(decimal), unit_(trained) {
  std::map<std::string, int64_t> cells = {{unit_, 0}};
  for (const table::ColumnSurvey::Value& value : survey.values) {
    const auto amount = ReadAmount(value.text, decimal);
    // Zero is the same in any unit, so it is often written without one.
    if (amount && std::abs(amount->first) > 0) {
      cells[amount->second] += std::max<int64_t>(value.cells, 1);
    }
  }
  for (const auto& [unit, count] : cells) {
    if (count > cells.at(unit_)) unit_ = unit;
  }
  expected_ = unit_.empty() ? trained : unit_;
  // Among plain numbers, any one currency may be the one that they leave out.
  int64_t most = expected_.empty() ? 0 : INT64_MAX;
  for (const auto& [unit, count] : cells) {
    if (unit.empty() || unit == io::kPercent || count <= most) continue;
    expected_ = unit;
    most = count;
  }
}

std::optional<std::string> UsualUnit::FaultOf(std::string_view cell) const {
  const auto amount = ReadAmount(cell, decimal_);
  if (!amount) return std::nullopt;
  const auto& [value, own] = *amount;
  // Beside `50%`, 0.5 may be a fraction.
  const bool differs = own.empty() ? unit_ == io::kPercent && value > std::floor(value)
                                   : UnitsDiffer(expected_, own);
  if (!differs) return std::nullopt;
  return absl::StrCat(Quoted(cell), " has another unit than the column's ",
                      DescribeUnit(expected_));
}

}  // namespace ballast::model
