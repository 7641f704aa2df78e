#include "core/model/category_match.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/text/column_profile.h"

namespace ballast::model {
namespace {

constexpr std::pair<std::string_view, std::string_view> kTruthValues[] = {{"true", "1"},
                                                                          {"false", "0"}};

bool SpellsMissing(std::string_view value) {
  return io::MissingMarks().Classify(absl::StripAsciiWhitespace(value)) !=
         io::MissingMarks::Kind::kValue;
}

}  // namespace

int32_t CodeOfMissing(const table::CategoricalColumn& column) {
  const std::vector<std::string>& values = column.categories.values();
  if (column.missing_feature || std::ranges::count_if(values, SpellsMissing) != 1)
    return table::kMissing;
  return std::ranges::find_if(values, SpellsMissing) - values.begin();
}

int32_t CodeOfUnlisted(const table::CategoricalColumn& column, std::string_view value) {
  if (column.missing_feature && SpellsMissing(value)) return table::kMissing;
  if (column.categories.size() > 2) return table::kUnseen;
  table::Vocabulary given;
  given.Add(value);
  for (const auto& [word, digit] : kTruthValues) {
    if (given.Match(word) == 0) return column.categories.Match(digit);
    if (given.Match(digit) == 0) return column.categories.Match(word);
  }
  return table::kUnseen;
}

absl::Status MatchCategories(const table::Encoding& encoding, const table::Rows& rows,
                             table::Features& features) {
  const size_t stride = encoding.categorical.size();
  for (size_t index = 0; index < stride; ++index) {
    const table::CategoricalColumn& column = encoding.categorical[index];
    const int32_t missing = CodeOfMissing(column);
    for (size_t b = 0; b < rows.blocks().size(); ++b) {
      const table::Block& block = rows.blocks()[b];
      table::Cells cells;  // Read only if some value is unlisted.
      std::vector<int32_t> matches;
      for (int64_t i = 0; i < block.size(); ++i) {
        int32_t& code = features.codes[(rows.start(b) + i) * stride + index];
        if (code == table::kMissing) code = missing;
        if (code != table::kUnseen) continue;
        if (matches.empty()) {
          ASSIGN_OR_RETURN(cells, table::Cells::Of(block.batch->column(column.column)));
          for (const std::string& value : cells.values)
            matches.push_back(CodeOfUnlisted(column, value));
        }
        code = matches[cells.codes[i]];
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace ballast::model
