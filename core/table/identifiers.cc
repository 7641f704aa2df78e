#include "core/table/identifiers.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/table/columns.h"
#include "core/table/lineage.h"
#include "core/table/vocabulary.h"

namespace ballast::table {
namespace {

// Fewer rows of text can easily be distinct by chance.
constexpr int64_t kMinDistinctText = 50;

constexpr std::string_view kIdWords[] = {"id", "uuid", "guid"};
// In lower case and without punctuation. pandas writes the first two.
constexpr std::string_view kIdNames[] = {"unnamed0", "indexlevel0", "index",  "rowid",
                                         "rownum",   "rownumber",   "userid", "customerid"};

// In lower case. A word ends at punctuation, and before a capital that follows a small letter.
// Bytes beyond ASCII count as letters.
std::vector<std::string> Words(std::string_view name) {
  const auto in_word = [](unsigned char c) {
    return absl::ascii_isalnum(c) || !absl::ascii_isascii(c);
  };
  std::vector<std::string> words;
  char previous = ' ';
  for (const char c : name) {
    if (in_word(c)) {
      if (!in_word(previous) || (absl::ascii_islower(previous) && absl::ascii_isupper(c))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(c);
    }
    previous = c;
  }
  return words;
}

bool CouldIdentify(const Cells& cells, Kind kind) {
  const auto is_fraction = [](const std::string& number) { return absl::StrContains(number, '.'); };
  if (kind == Kind::kNumber && std::ranges::any_of(cells.values, is_fraction)) return false;
  return cells.values.size() + std::ranges::count(cells.codes, kMissing) == cells.codes.size();
}

}  // namespace

bool IsNamedLikeAnId(std::string_view name) {
  const std::vector<std::string> words = Words(name);
  if (words.empty()) return name.empty();  // R and pandas leave their row numbers unnamed.
  return absl::c_linear_search(kIdNames, absl::StrJoin(words, "")) ||
         absl::c_linear_search(kIdWords, words.front()) ||
         absl::c_linear_search(kIdWords, words.back());
}

absl::StatusOr<bool> IsIdentifier(const Rows& rows, int column, ThreadPool& pool) {
  const arrow::Field& field = *rows.schema().field(column);
  if (IsLineage(field.name())) return true;
  const Kind kind = KindOf(*field.type());
  const bool named = IsNamedLikeAnId(field.name());
  if (kind != Kind::kText && !(kind == Kind::kNumber && named)) return false;

  // Most columns are ruled out within their first block.
  std::vector<Cells> blocks(rows.blocks().size());
  std::atomic<bool> possible = true;
  RETURN_IF_ERROR(pool.ForEach(blocks.size(), [&](int64_t b) -> absl::Status {
    if (!possible) return absl::OkStatus();
    ASSIGN_OR_RETURN(blocks[b], Cells::Of(rows.blocks()[b].batch->column(column)));
    if (!CouldIdentify(blocks[b], kind)) possible = false;
    return absl::OkStatus();
  }));
  if (!possible) return false;

  absl::flat_hash_set<std::string_view> seen(rows.size());
  for (const Cells& cells : blocks) {
    for (const std::string& value : cells.values) {
      if (!seen.insert(value).second) return false;
    }
  }
  return std::ssize(seen) >= (named ? 1 : kMinDistinctText);
}

}  // namespace ballast::table
