#include "core/table/vocabulary.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_dict.h"
#include "arrow/array/array_primitive.h"
#include "arrow/compute/api_vector.h"
#include "arrow/compute/cast.h"
#include "arrow/datum.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/table/columns.h"
#include "core/table/numbers.h"

namespace ballast::table {
namespace {

// Below this, a whole number is written out in full.
constexpr double kLargestInteger = 0x1p63;
// A float64 tells apart all numbers of this many digits.
constexpr size_t kExactDigits = 15;

// Nothing for a missing value.
using Spellings = std::vector<std::optional<std::string>>;

template <typename T>
std::string SpellFloat(T number) {
  if (number == std::trunc(number) && std::abs(number) < kLargestInteger) {
    return absl::StrCat(static_cast<int64_t>(number));
  }
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

// Respells a number, exactly if it has more digits than a float64 would keep. Other text stays.
std::string RespellNumber(std::string_view text) {
  const std::optional<double> number = ParseNumber(text);
  if (!number || !std::isfinite(*number)) return std::string(text);
  if (text.size() <= kExactDigits || text.find_first_of("eE") != std::string_view::npos) {
    return SpellFloat(*number);
  }
  if (absl::StrContains(text, '.')) text = text.substr(0, text.find_last_not_of('0') + 1);
  return std::string(absl::StripPrefix(absl::StripSuffix(text, "."), "+"));
}

std::string LooseSpelling(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.size() >= 2 && text.front() == text.back() && absl::StrContains("'\"", text.front())) {
    text = absl::StripAsciiWhitespace(text.substr(1, text.size() - 2));
  }
  if (absl::EqualsIgnoreCase(text, "true") || absl::EqualsIgnoreCase(text, "false")) {
    return absl::AsciiStrToLower(text);
  }
  return RespellNumber(text);
}

template <typename FloatArray>
Spellings SpellFloats(const FloatArray& values) {
  Spellings spellings(values.length());
  for (int64_t i = 0; i < values.length(); ++i) {
    if (values.IsValid(i) && !std::isnan(values.Value(i))) {
      spellings[i] = SpellFloat(values.Value(i));
    }
  }
  return spellings;
}

arrow::Result<Spellings> Spell(const arrow::Array& values) {
  if (values.type_id() == arrow::Type::DOUBLE) {
    return SpellFloats(static_cast<const arrow::DoubleArray&>(values));
  }
  if (values.type_id() == arrow::Type::FLOAT) {
    return SpellFloats(static_cast<const arrow::FloatArray&>(values));
  }
  // The unsafe cast lets binary cells through unchecked.
  ARROW_ASSIGN_OR_RAISE(
      const auto cast,
      arrow::compute::Cast(values, arrow::utf8(), arrow::compute::CastOptions::Unsafe()));
  const auto& text = static_cast<const arrow::StringArray&>(*cast);
  const bool decimal = arrow::is_decimal(values.type_id());
  Spellings spellings(text.length());
  for (int64_t i = 0; i < text.length(); ++i) {
    if (text.IsValid(i))
      spellings[i] = decimal ? RespellNumber(text.GetView(i)) : text.GetString(i);
  }
  return spellings;
}

// The same cells in a type that Arrow can hash.
arrow::Result<std::shared_ptr<arrow::Array>> Hashable(const std::shared_ptr<arrow::Array>& array) {
  switch (array->type_id()) {
    case arrow::Type::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(*array);
      ARROW_ASSIGN_OR_RAISE(const auto values,
                            arrow::compute::Take(*coded.dictionary(), *coded.indices()));
      return Hashable(values);
    }
    case arrow::Type::HALF_FLOAT:
      return arrow::compute::Cast(*array, arrow::float32());
    case arrow::Type::DECIMAL32:
    case arrow::Type::DECIMAL64: {
      const auto& type = static_cast<const arrow::DecimalType&>(*array->type());
      return arrow::compute::Cast(*array, arrow::decimal128(type.precision(), type.scale()));
    }
    default:
      return array;
  }
}

// Finds the distinct bit patterns first, so that only they are spelled.
arrow::Result<Cells> ToCells(const std::shared_ptr<arrow::Array>& given) {
  ARROW_ASSIGN_OR_RAISE(const auto array, Hashable(given));
  Cells cells = {.codes = Buffer<int32_t>(array->length(), kMissing)};
  if (array->null_count() == array->length()) return cells;
  ARROW_ASSIGN_OR_RAISE(const arrow::Datum encoded, arrow::compute::DictionaryEncode(array));
  const arrow::DictionaryArray coded(encoded.array());
  ARROW_ASSIGN_OR_RAISE(Spellings spellings, Spell(*coded.dictionary()));

  // Two patterns, such as 0.0 and -0.0, may share a spelling.
  absl::flat_hash_map<std::string_view, int32_t> known;
  std::vector<int32_t> codes(spellings.size(), kMissing);
  for (size_t i = 0; i < spellings.size(); ++i) {
    if (!spellings[i]) continue;
    const auto [entry, is_new] = known.try_emplace(*spellings[i], cells.values.size());
    if (is_new) cells.values.push_back(*spellings[i]);
    codes[i] = entry->second;
  }
  const auto& indices = static_cast<const arrow::Int32Array&>(*coded.indices());
  const bool complete = indices.null_count() == 0;
  for (int64_t i = 0; i < indices.length(); ++i) {
    if (complete || indices.IsValid(i)) cells.codes[i] = codes[indices.Value(i)];
  }
  return cells;
}

}  // namespace

std::string SpellNumber(double number) { return SpellFloat(number); }

absl::StatusOr<Cells> Cells::Of(const std::shared_ptr<arrow::Array>& array) {
  if (IsNested(*array->type())) {
    return absl::InvalidArgumentError(absl::StrCat("values of type ", array->type()->ToString(),
                                                   " cannot be used as categories"));
  }
  return io::FromArrow(ToCells(array));
}

int32_t Vocabulary::Add(std::string_view value) {
  const auto [entry, is_new] = codes_.try_emplace(value, size());
  if (is_new) {
    const auto [loose, is_alone] = loose_codes_.try_emplace(LooseSpelling(value), size());
    if (!is_alone) loose->second = kUnseen;
    values_.emplace_back(value);
  }
  return entry->second;
}

int32_t Vocabulary::Find(std::string_view value) const {
  const auto entry = codes_.find(value);
  return entry == codes_.end() ? kUnseen : entry->second;
}

int32_t Vocabulary::Match(std::string_view value) const {
  if (const int32_t code = Find(value); code != kUnseen) return code;
  const auto entry = loose_codes_.find(LooseSpelling(value));
  return entry == loose_codes_.end() ? kUnseen : entry->second;
}

void Vocabulary::Encode(const Cells& cells, int32_t* codes, int64_t stride) const {
  std::vector<int32_t> matches(cells.values.size());
  std::ranges::transform(cells.values, matches.begin(),
                         [&](const std::string& value) { return Match(value); });
  for (size_t i = 0; i < cells.codes.size(); ++i) {
    codes[i * stride] = cells.codes[i] == kMissing ? kMissing : matches[cells.codes[i]];
  }
}

}  // namespace ballast::table
