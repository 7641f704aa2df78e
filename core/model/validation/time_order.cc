#include "core/model/validation/time_order.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/table/numbers.h"
#include "core/table/roles/column_names.h"
#include "core/table/vocabulary.h"

namespace ballast::model {
namespace {

constexpr int64_t kDateCellsLookedAt = 50;
constexpr size_t kMostDateColumns = 10;

struct NamedOrder {
  DateOrder order;
  std::string_view option;
  std::string_view description;
};

constexpr NamedOrder kDateOrders[] = {{DateOrder::kDayFirst, "dmy", "the day first"},
                                      {DateOrder::kMonthFirst, "mdy", "the month first"},
                                      {DateOrder::kYearFirst, "ymd", "the year first"}};

bool IsDateType(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP || arrow::is_date(type.id());
}

bool IsDateInSomeOrder(std::string_view text) {
  return std::ranges::any_of(
      kDateOrders, [&](const NamedOrder& each) { return ParseDate(text, each.order).has_value(); });
}

// Returns the rank of each key among the distinct ones.
template <typename Key>
std::vector<int32_t> DenseRanks(const std::vector<Key>& keys) {
  std::vector<Key> distinct = keys;
  CancellableSort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  std::vector<int32_t> ranks(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    PollCancellation(i);
    ranks[i] = std::ranges::lower_bound(distinct, keys[i]) - distinct.begin();
  }
  return ranks;
}

absl::Status MissingTime(const table::Rows& rows, int64_t row, int column) {
  return absl::InvalidArgumentError(absl::StrCat(
      rows.Locate(row, column),
      ": the time is missing, so the row has no place in the folds; fill it in, or drop the row"));
}

// Takes a column that stores a count of days or of ticks.
absl::StatusOr<std::vector<int32_t>> RankTicks(const table::Rows& rows, int column) {
  std::vector<int64_t> ticks;
  for (const table::Block& block : rows.blocks()) {
    const std::shared_ptr<arrow::Array> array = block.batch->column(column);
    const arrow::Array& cells = *array;
    const bool is_short = cells.type_id() == arrow::Type::DATE32;
    for (int64_t i = 0; i < cells.length(); ++i) {
      if (cells.IsNull(i)) return MissingTime(rows, ticks.size(), column);
      ticks.push_back(is_short ? cells.data()->GetValues<int32_t>(1)[i]
                               : cells.data()->GetValues<int64_t>(1)[i]);
    }
  }
  return DenseRanks(ticks);
}

bool IsDigits(std::string_view text, size_t fewest, size_t most) {
  return text.size() >= fewest && text.size() <= most &&
         std::ranges::all_of(text, absl::ascii_isdigit);
}

// Returns "03/2024" for those two parts, or nothing unless they are a month and a recent year.
std::optional<std::string> MonthOfYear(std::string_view month, std::string_view year) {
  if (!IsDigits(month, 1, 2) || !IsDigits(year, 4, 4)) return std::nullopt;
  std::string text = absl::StrCat(month, "/", year);
  const bool is_recent = year.starts_with("19") || year.starts_with("20");
  if (!is_recent || !ParseDate(text, DateOrder::kDayFirst)) return std::nullopt;
  return text;
}

// Some dates look like numbers, and do not sort as those numbers do. Each function below takes one
// such form. It returns the number as ParseDate reads it, or nothing if it has another form.
using DateRespelling = std::optional<std::string> (*)(std::string_view number);

// 202403 does sort as a number, but must not be taken for a day of 2003.
std::optional<std::string> FromYearAndMonth(std::string_view number) {
  return number.size() == 6 ? MonthOfYear(number.substr(4), number.substr(0, 4)) : std::nullopt;
}

// These are 03.2024 and 032024, which lose their outer zeros if they are stored as numbers.
std::optional<std::string> FromMonthAndYear(std::string_view number) {
  const size_t point = number.find('.');
  if (point == std::string_view::npos) {
    if (number.size() < 5) return std::nullopt;
    return MonthOfYear(number.substr(0, number.size() - 4), number.substr(number.size() - 4));
  }
  std::string year(number.substr(point + 1));
  if (year.size() < 4) year.resize(4, '0');
  return MonthOfYear(number.substr(0, point), year);
}

// These are 150124 and 15012024, with their parts in any order.
std::optional<std::string> FromCompactDay(std::string_view number) {
  if (IsDigits(number, 7, 8)) return std::string(number);
  if (!IsDigits(number, 5, 6)) return std::nullopt;
  const std::string six = number.size() == 5 ? absl::StrCat("0", number) : std::string(number);
  return absl::StrCat(six.substr(0, 2), "/", six.substr(2, 2), "/", six.substr(4));
}

// Each of 100101 to 100221 could be a date, but they would be only two days in a hundred years.
bool IsCounter(std::span<const std::string> numbers) {
  constexpr size_t kMostYears = 31;
  std::set<std::string_view> years;
  for (const std::string_view number : numbers) {
    if (number.size() != 6 || !numbers.front().starts_with(number.substr(0, 2))) return false;
    years.insert(number.substr(4));
  }
  return years.size() > kMostYears;
}

// Returns the numbers as dates if they all have one of those forms, and otherwise an empty list.
std::vector<std::string> NumbersAsDates(std::span<const std::string> numbers,
                                        bool has_stated_order) {
  // Numbers of five digits, such as a spreadsheet's count of days, already sort as they should.
  const auto is_short = [](const std::string& number) { return number.size() <= 5; };
  if (!has_stated_order && (std::ranges::all_of(numbers, is_short) || IsCounter(numbers)))
    return {};
  const std::vector<DateRespelling> forms =
      has_stated_order ? std::vector{FromCompactDay, FromMonthAndYear}
                       : std::vector{FromYearAndMonth, FromMonthAndYear, FromCompactDay};
  for (const DateRespelling respell : forms) {
    std::vector<std::string> dates;
    for (const std::string& number : numbers) {
      PollCancellation(dates.size());
      std::optional<std::string> date = respell(number);
      if (!date) break;
      dates.push_back(*std::move(date));
    }
    if (dates.size() == numbers.size()) return dates;
  }
  return {};
}

// Returns whether the numbers are months written as 2021.1 to 2021.12. They do not sort as numbers,
// and October's 2021.10 is the same number as January's.
bool AreUnpaddedMonths(std::span<const std::string> numbers) {
  bool has_late_month = false;
  bool has_middle_month = false;
  for (const std::string_view number : numbers) {
    const size_t point = number.find('.');
    if (point == std::string_view::npos) return false;
    const std::string_view month = number.substr(point + 1);
    if (month.starts_with('0') || !MonthOfYear(month, number.substr(0, point))) return false;
    has_late_month |= month.size() == 2;
    has_middle_month |= month.size() == 1 && month != "1";
  }
  return has_late_month && has_middle_month;
}

// Ranks the distinct spellings of a column.
class SpelledTimes {
 public:
  SpelledTimes(const table::Rows& rows, int column) : rows_(rows), column_(column) {}

  absl::StatusOr<std::vector<int32_t>> Rank(std::optional<DateOrder> order) && {
    for (const table::Block& block : rows_.blocks()) {
      RETURN_IF_ERROR(CheckCancelled());
      const absl::StatusOr<table::Cells> cells = table::Cells::Of(block.batch->column(column_));
      RETURN_IF_ERROR(io::Within(absl::StrCat("time column ", name()), cells.status()));
      for (const int32_t code : cells->codes) {
        const std::string_view text =
            code == table::kMissing ? "" : absl::StripAsciiWhitespace(cells->values[code]);
        if (text.empty()) return MissingTime(rows_, codes_.size(), column_);
        codes_.push_back(values_.Add(text));
      }
    }
    ASSIGN_OR_RETURN(const std::vector<int32_t> ranks, RankValues(order));
    for (int32_t& code : codes_) code = ranks[code];
    return std::move(codes_);
  }

 private:
  std::string name() const { return Quoted(rows_.schema().field(column_)->name()); }

  std::string Locate(int32_t value) const {
    return absl::StrCat(rows_.Locate(std::ranges::find(codes_, value) - codes_.begin(), column_),
                        ": ", Quoted(values_[value]));
  }

  // Returns what `parse` makes of the values, up to the first of which it makes nothing.
  template <typename Key, typename Parse>
  static std::vector<Key> ParseWhilePossible(std::span<const std::string> values,
                                             const Parse& parse) {
    std::vector<Key> keys;
    for (const std::string& value : values) {
      PollCancellation(keys.size());
      const std::optional<Key> key = parse(value);
      if (!key) break;
      keys.push_back(*key);
    }
    return keys;
  }

  absl::StatusOr<std::vector<int32_t>> RankValues(std::optional<DateOrder> order) const {
    const std::vector<double> numbers =
        ParseWhilePossible<double>(values_.values(), [](std::string_view text) {
          const std::optional<double> number = table::ParseNumber(text);
          return number && std::isfinite(*number) ? number : std::nullopt;
        });
    const bool are_numbers = std::ssize(numbers) == values_.size();
    if (are_numbers && AreUnpaddedMonths(values_.values())) {
      return absl::InvalidArgumentError(
          absl::StrCat("column ", name(),
                       " seems to hold months such as 2021.2 and 2021.12, which do not sort as "
                       "numbers; write them as in 2021-02"));
    }
    std::vector<std::string> respelled;
    if (are_numbers) respelled = NumbersAsDates(values_.values(), order.has_value());
    const bool sorts_as_numbers =
        are_numbers && order.value_or(DateOrder::kYearFirst) == DateOrder::kYearFirst;
    if (sorts_as_numbers && respelled.empty()) return DenseRanks(numbers);
    const std::span<const std::string> dates = respelled.empty() ? values_.values() : respelled;
    const NamedOrder* fitting = nullptr;
    std::vector<int32_t> ranks;
    int32_t furthest = are_numbers ? 0 : numbers.size();
    for (const NamedOrder& each : kDateOrders) {
      if (order && order != each.order) continue;
      const std::vector<absl::Time> times = ParseWhilePossible<absl::Time>(
          dates, [&](std::string_view text) { return ParseDate(text, each.order); });
      furthest = std::max<int32_t>(furthest, times.size());
      if (std::ssize(times) < values_.size()) continue;
      std::vector<int32_t> own = DenseRanks(times);
      if (fitting != nullptr && own != ranks) return AmbiguousOrder(*fitting, each, ranks, own);
      fitting = &each;
      ranks = std::move(own);
    }
    if (fitting != nullptr) return ranks;
    if (sorts_as_numbers) return DenseRanks(numbers);
    return NoTime(furthest, order.has_value(), are_numbers);
  }

  absl::Status AmbiguousOrder(const NamedOrder& first, const NamedOrder& second,
                              const std::vector<int32_t>& first_ranks,
                              const std::vector<int32_t>& second_ranks) const {
    const int32_t value =
        std::ranges::mismatch(first_ranks, second_ranks).in1 - first_ranks.begin();
    return absl::InvalidArgumentError(
        absl::StrCat("the dates in column ", name(), " are ambiguous: ", Quoted(values_[value]),
                     " may have ", first.description, " or ", second.description,
                     ", and no other date tells which; pass `date_order=", first.option,
                     "` or `date_order=", second.option, "`"));
  }

  absl::Status NoTime(int32_t value, bool has_stated_order, bool is_number) const {
    std::string_view fault =
        " is not a date or a number; write it as in 2024-03-31 or 2024-03-31 18:00:00";
    if (is_number || IsDateInSomeOrder(values_[value])) {
      fault = has_stated_order ? " is not a date in the order that `date_order` gives"
                               : " does not have its day, month and year in the order of the dates "
                                 "above it; write them all in one way";
    }
    return absl::InvalidArgumentError(absl::StrCat(Locate(value), fault));
  }

  const table::Rows& rows_;
  const int column_;
  table::Vocabulary values_;
  std::vector<int32_t> codes_;  // There is one for each row.
};

bool StartsWithDates(const table::Rows& rows, int column) {
  const arrow::Field& field = *rows.schema().field(column);
  if (IsDateType(*field.type())) return true;
  const table::Kind kind = table::KindOf(*field.type());
  if (kind == table::Kind::kNumber) {
    const table::NameHint hint = table::HintOf(field.name());
    return hint == table::NameHint::kDate || hint == table::NameHint::kTime;
  }
  if (kind != table::Kind::kText) return false;
  const absl::StatusOr<table::Cells> cells =
      table::Cells::Of(rows.blocks().front().batch->column(column)->Slice(0, kDateCellsLookedAt));
  return cells.ok() && !cells->values.empty() &&
         std::ranges::all_of(cells->values, IsDateInSomeOrder);
}

}  // namespace

absl::StatusOr<std::vector<int32_t>> RankInTime(const table::Rows& rows, int column,
                                                std::optional<DateOrder> order) {
  const arrow::DataType& type = *rows.schema().field(column)->type();
  if (IsDateType(type) || type.id() == arrow::Type::DURATION) return RankTicks(rows, column);
  return SpelledTimes(rows, column).Rank(order);
}

std::vector<std::string> FindDateColumns(const table::Rows& rows,
                                         std::span<const table::Role> roles) {
  std::vector<std::string> names;
  for (int column = 0; column < std::ssize(roles) && rows.size() > 0; ++column) {
    if (roles[column] == table::Role::kCarried && StartsWithDates(rows, column)) {
      names.push_back(rows.schema().field(column)->name());
    }
    if (names.size() == kMostDateColumns) break;
  }
  return names;
}

}  // namespace ballast::model
