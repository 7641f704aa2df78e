// This reads dates and times as people write them. docs/reference/tune.md lists the forms.

#pragma once

#include <optional>
#include <string_view>

#include "absl/time/time.h"

namespace ballast::model {

// The order of a date's three numbers, where the date itself does not show it, as in 03/04/05.
enum class DateOrder { kDayFirst, kMonthFirst, kYearFirst };

// Returns the instant at which the text's date, or its time of day, begins. Without an offset from
// UTC, a time counts as UTC. A date whose month has a name, or which starts with a year of four
// digits, needs no `order`. It returns nothing if the text is no date, or none in that order.
std::optional<absl::Time> ParseDate(std::string_view text, DateOrder order);

}  // namespace ballast::model
