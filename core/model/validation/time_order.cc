#include "core/model/validation/time_order.h"

#include <algorithm>
#include <cmath>
#include <utility>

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
  std::vector<Key> ParseWhilePossible(const Parse& parse) const {
    std::vector<Key> keys;
    for (const std::string& value : values_.values()) {
      PollCancellation(keys.size());
      const std::optional<Key> key = parse(value);
      if (!key) break;
      keys.push_back(*key);
    }
    return keys;
  }

  absl::StatusOr<std::vector<int32_t>> RankValues(std::optional<DateOrder> order) const {
    const std::vector<double> numbers = ParseWhilePossible<double>([](std::string_view text) {
      const std::optional<double> number = table::ParseNumber(text);
      return number && std::isfinite(*number) ? number : std::nullopt;
    });
    const bool are_numbers = std::ssize(numbers) == values_.size();
    // Of numbers, only those like 15012024 are dates that do not sort as numbers do.
    const auto may_end_in_year = [](const std::string& text) {
      return (text.size() == 7 || text.size() == 8) &&
             std::ranges::all_of(text, absl::ascii_isdigit);
    };
    if (are_numbers && !std::ranges::all_of(values_.values(), may_end_in_year)) {
      return DenseRanks(numbers);
    }
    const NamedOrder* fitting = nullptr;
    std::vector<int32_t> ranks;
    int32_t furthest = numbers.size();
    for (const NamedOrder& each : kDateOrders) {
      if (order && order != each.order) continue;
      const std::vector<absl::Time> times = ParseWhilePossible<absl::Time>(
          [&](std::string_view text) { return ParseDate(text, each.order); });
      furthest = std::max<int32_t>(furthest, times.size());
      if (std::ssize(times) < values_.size()) continue;
      std::vector<int32_t> own = DenseRanks(times);
      if (fitting != nullptr && own != ranks) return AmbiguousOrder(*fitting, each, ranks, own);
      fitting = &each;
      ranks = std::move(own);
    }
    if (fitting != nullptr) return ranks;
    if (are_numbers) return DenseRanks(numbers);
    return NoTime(furthest, order.has_value());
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

  absl::Status NoTime(int32_t value, bool has_stated_order) const {
    std::string_view fault =
        " is not a date or a number; write it as in 2024-03-31 or 2024-03-31 18:00:00";
    if (IsDateInSomeOrder(values_[value])) {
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
