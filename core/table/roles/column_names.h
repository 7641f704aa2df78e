// This says what a column's name suggests about its values. A name never settles a role alone:
// roles.h weighs it against the values.

#pragma once

#include <string_view>

namespace ballast::table {

enum class NameHint {
  kNone,
  kQuantity,     // `amount`, `number_of_calls`, `DAYS_ID_PUBLISH`, or a variable such as `x1`.
  kDate,         // `signup_date`, `timestamp`.
  kTime,         // `created_at`, `period`, `time`: a date, or else a duration.
  kRowNumber,    // `index`, `Unnamed: 0`.
  kEntity,       // `id`, `customer_id`, `policy_number`, `patient`.
  kUnit,         // `name`, `company`, `unit_number`: one of many units, or else one of a few kinds.
  kEventNumber,  // `order_number`: it names an order, or else counts a customer's orders.
  kId,           // The id of anything else: `SK_ID_CURR`, `movieId`.
  kNumbered,     // Any other number or key, which may be a quantity: `docket_no`, `education_num`.
  kCode,         // `zip`, `store`, `region_id`, `payment_type`.
};

// Returns what the name suggests. It matches whole words in any letter case, so `paid` and `valid`
// are not ids.
NameHint HintOf(std::string_view name);

}  // namespace ballast::table
