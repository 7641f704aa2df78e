#include "core/io/text_output/readable.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/civil_time.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/builder_binary.h"
#include "arrow/extension_type.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/pandas.h"
#include "core/io/reader.h"

namespace ballast::io {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
// Far beyond any calendar, and small enough for the arithmetic below.
constexpr int64_t kMaxPeriods = int64_t{1} << 48;
constexpr std::array<std::string_view, 7> kWeekdays = {"SUN", "MON", "TUE", "WED",
                                                       "THU", "FRI", "SAT"};

// The quotient, rounded down, and a remainder that is never negative.
std::pair<int64_t, int64_t> Divide(int64_t value, int64_t divisor) {
  const int64_t rest = value % divisor;
  return rest < 0 ? std::pair(value / divisor - 1, rest + divisor)
                  : std::pair(value / divisor, rest);
}

// pandas counts periods from the start of 1970, which is also where Abseil's civil times start.
template <typename Civil>
std::string CivilText(int64_t count, int /*last_weekday*/) {
  std::string text = absl::FormatCivilTime(Civil() + count);
  std::ranges::replace(text, 'T', ' ');
  return text;
}

std::string HourText(int64_t count, int last_weekday) {
  return CivilText<absl::CivilHour>(count, last_weekday) + ":00";
}

std::string QuarterText(int64_t count, int /*last_weekday*/) {
  const auto [years, quarter] = Divide(count, 4);
  return absl::StrCat(absl::CivilYear().year() + years, "Q", quarter + 1);
}

std::string WeekText(int64_t count, int last_weekday) {
  const absl::CivilDay last = absl::CivilDay(1969, 12, 28) + (7 * count + last_weekday);
  return absl::StrCat(absl::FormatCivilTime(last - 6), "/", absl::FormatCivilTime(last));
}

struct Frequency {
  std::string_view name;
  std::string (*text)(int64_t count, int last_weekday);
};

// Files of pandas before 2.2 have the second name of a pair.
constexpr Frequency kFrequencies[] = {
    {"Y", CivilText<absl::CivilYear>},
    {"A", CivilText<absl::CivilYear>},
    {"Q", QuarterText},
    {"M", CivilText<absl::CivilMonth>},
    {"W", WeekText},
    {"D", CivilText<absl::CivilDay>},
    {"h", HourText},
    {"H", HourText},
    {"min", CivilText<absl::CivilMinute>},
    {"T", CivilText<absl::CivilMinute>},
    {"s", CivilText<absl::CivilSecond>},
    {"S", CivilText<absl::CivilSecond>},
};

// As pandas writes and reads it. Only the days can be negative.
std::string DurationText(int64_t count, arrow::TimeUnit::type unit) {
  constexpr int64_t kPerSecond[] = {1, 1'000, 1'000'000, 1'000'000'000};
  const auto [all_seconds, fraction] = Divide(count, kPerSecond[unit]);
  const auto [days, seconds] = Divide(all_seconds, kSecondsPerDay);
  std::string text = absl::StrFormat("%d days %s%02d:%02d:%02d", days, days < 0 ? "+" : "",
                                     seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (fraction != 0) absl::StrAppendFormat(&text, ".%0*d", 3 * static_cast<int>(unit), fraction);
  return text;
}

std::string UuidText(std::string_view bytes) {
  std::string text = absl::BytesToHexString(bytes);
  for (const int at : {8, 13, 18, 23}) text.insert(at, 1, '-');
  return text;
}

bool HoldsUuids(const SinkOptions& options, int column) {
  const auto stored = options.source ? options.source->info().stored_schema : nullptr;
  if (!stored || column >= stored->num_fields()) return false;
  const auto* type = dynamic_cast<const arrow::ExtensionType*>(stored->field(column)->type().get());
  return type != nullptr && type->extension_name() == "arrow.uuid";
}

}  // namespace

absl::StatusOr<std::optional<ReadableColumn>> ReadableColumn::Of(const SinkOptions& options,
                                                                 int column) {
  const arrow::Field& field = *options.schema->field(column);
  ReadableColumn readable;
  if (field.type()->id() == arrow::Type::DURATION || HoldsUuids(options, column)) return readable;
  if (field.type()->id() != arrow::Type::INT64 || !HoldsPandasPeriods(field)) return std::nullopt;

  // A multiple, as in "2M", does not change the count. An anchor, as in "W-FRI", does for weeks.
  const std::string frequency = PandasFrequency(field);
  std::string_view name = frequency;
  name.remove_prefix(std::min(name.find_first_not_of("0123456789"), name.size()));
  name = name.substr(0, name.find('-'));
  const auto* known = std::ranges::find(kFrequencies, name, &Frequency::name);
  if (known == std::end(kFrequencies)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "text cannot hold column ", Quoted(field.name()), " of periods with the frequency ",
        Quoted(frequency), "; write Parquet or Arrow instead"));
  }
  readable.period_text_ = known->text;
  for (int day = 0; day < std::ssize(kWeekdays); ++day) {
    if (frequency.ends_with(kWeekdays[day])) readable.last_weekday_ = day;
  }
  return readable;
}

absl::StatusOr<std::shared_ptr<arrow::Array>> ReadableColumn::ToText(
    const arrow::Array& cells) const {
  const auto text = [&](int64_t row) -> absl::StatusOr<std::string> {
    if (cells.type_id() == arrow::Type::FIXED_SIZE_BINARY) {
      return UuidText(static_cast<const arrow::FixedSizeBinaryArray&>(cells).GetView(row));
    }
    const int64_t count = cells.data()->GetValues<int64_t>(1)[row];
    if (period_text_ == nullptr) {
      return DurationText(count, static_cast<const arrow::DurationType&>(*cells.type()).unit());
    }
    if (count < -kMaxPeriods || count > kMaxPeriods) {
      return absl::InvalidArgumentError(absl::StrCat("the period ", count, " is out of range"));
    }
    return period_text_(count, last_weekday_);
  };
  arrow::StringBuilder texts;
  for (int64_t row = 0; row < cells.length(); ++row) {
    if (cells.IsNull(row)) {
      RETURN_IF_ERROR(FromArrow(texts.AppendNull()));
      continue;
    }
    ASSIGN_OR_RETURN(const std::string cell, text(row));
    RETURN_IF_ERROR(FromArrow(texts.Append(cell)));
  }
  return FromArrow(texts.Finish());
}

}  // namespace ballast::io
