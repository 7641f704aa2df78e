#include "core/table/roles/spellings.h"

#include <utf8proc.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/builder_binary.h"
#include "arrow/compute/cast.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/text/unicode.h"
#include "core/table/vocabulary.h"

namespace ballast::table {
namespace {

using ArrayPointer = std::shared_ptr<arrow::Array>;

// Words are written in any case, but symbols are told apart by it: one letter (`a`, `B1`), one
// letter repeated (`Aa`), and short or numbered text with a capital after a small letter (`mW`).
bool IsSymbol(std::string_view spelling) {
  const std::string text = io::Normalized(spelling);
  std::vector<utf8proc_int32_t> letters;
  utf8proc_int32_t point = 0;
  bool rises = false;
  bool after_small = false;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (utf8proc_ssize_t at = 0, size = 0; at < std::ssize(text); at += size) {
    size = utf8proc_iterate(bytes + at, std::ssize(text) - at, &point);
    if (size < 0) return true;
    const bool is_capital = utf8proc_isupper(point) != 0;
    rises |= after_small && is_capital;
    after_small = utf8proc_islower(point) != 0;
    if (is_capital || after_small) letters.push_back(utf8proc_tolower(point));
  }
  if (std::ranges::adjacent_find(letters, std::not_equal_to()) == letters.end()) return true;
  return rises && (letters.size() == 2 || std::ranges::any_of(text, absl::ascii_isdigit));
}

using Group = std::vector<const ColumnSurvey::Value*>;

// The group's first spelling is its commonest.
absl::Status CheckOneMeaning(std::string_view column, const Group& group) {
  const std::string& usual = group.front()->text;
  for (const ColumnSurvey::Value* other : group) {
    const bool differs_in_case = io::Normalized(other->text) != io::Normalized(usual);
    if (!differs_in_case || !(IsSymbol(usual) || IsSymbol(other->text))) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "column ", Quoted(column), " has both ", Quoted(usual), " and ", Quoted(other->text),
        ", which may be one value or two; spell them alike if they are one, or pass "
        "`exact_text` to keep them apart"));
  }
  return absl::OkStatus();
}

// A value without a spelling becomes a missing cell.
using SpellingMap = absl::flat_hash_map<std::string, std::optional<std::string>>;

absl::StatusOr<ArrayPointer> Respell(const ArrayPointer& array, const SpellingMap& usual) {
  ASSIGN_OR_RETURN(const Cells cells, Cells::Of(array));
  bool changed = false;
  std::vector<std::optional<std::string>> values(cells.values.begin(), cells.values.end());
  for (std::optional<std::string>& value : values) {
    const auto other = usual.find(*value);
    if (other == usual.end() || other->second == value) continue;
    value = other->second;
    changed = true;
  }
  if (!changed) return array;
  arrow::LargeBinaryBuilder builder;
  for (const int32_t code : cells.codes) {
    const bool is_missing = code == kMissing || !values[code];
    RETURN_IF_ERROR(
        io::FromArrow(is_missing ? builder.AppendNull() : builder.Append(*values[code])));
  }
  ASSIGN_OR_RETURN(const ArrayPointer bytes, io::FromArrow(builder.Finish()));
  return io::FromArrow(arrow::compute::Cast(*bytes, array->type()));
}

}  // namespace

absl::StatusOr<io::Source::Rewrite> UnifySpellings(std::string_view column,
                                                   const ColumnSurvey& survey, bool is_label) {
  if (!survey.complete) return io::Source::Rewrite();
  std::map<std::string, Group> groups;
  for (const ColumnSurvey::Value& value : survey.values) {
    groups[io::Folded(value.text)].push_back(&value);
  }
  SpellingMap usual;
  for (auto& [folded, group] : groups) {
    if (is_label && folded.empty()) {
      for (const ColumnSurvey::Value* value : group) usual[value->text] = std::nullopt;
      continue;
    }
    if (group.size() == 1) continue;
    std::ranges::sort(group, {}, [](const ColumnSurvey::Value* value) {
      return std::tuple(-value->cells, value->text.size(), std::string_view(value->text));
    });
    RETURN_IF_ERROR(CheckOneMeaning(column, group));
    for (const ColumnSurvey::Value* value : group) usual[value->text] = group.front()->text;
  }
  if (usual.empty()) return io::Source::Rewrite();
  return [usual = std::move(usual)](const ArrayPointer& array) { return Respell(array, usual); };
}

}  // namespace ballast::table
