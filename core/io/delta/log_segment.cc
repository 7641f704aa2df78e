#include "core/io/delta/log_segment.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

#include "base/table_logs.h"
#include "core/io/delta/log_paths.h"

namespace ballast::io::delta {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr size_t kPieceDigits = 10;

std::optional<int64_t> ParseDigits(std::string_view text, size_t digits) {
  int64_t number = 0;
  const bool is_number = text.size() == digits && std::ranges::all_of(text, absl::ascii_isdigit) &&
                         absl::SimpleAtoi(text, &number);
  return is_number ? std::optional(number) : std::nullopt;
}

struct Checkpoint {
  int64_t expected_pieces = 1;
  std::map<int64_t, const Part*> pieces;
};

struct Log {
  std::map<int64_t, const Part*> commits;
  // By version, and then by what tells the checkpoints of one version apart.
  std::map<std::pair<int64_t, std::string>, Checkpoint> checkpoints;
};

// A commit is VERSION.json. A checkpoint is VERSION.checkpoint.parquet, or
// VERSION.checkpoint.UUID.json or .parquet, or each VERSION.checkpoint.PIECE.PIECES.parquet.
void Add(const Part& part, Log& log) {
  const std::string_view name = FileName(part.name);
  const std::vector<std::string_view> words = absl::StrSplit(name, '.');
  const std::optional<int64_t> version = ParseDigits(words.front(), kVersionDigits);
  if (!version || (words.back() != "json" && words.back() != "parquet")) return;
  if (words.size() == 2 && words.back() == "json") log.commits[*version] = &part;
  if (words[1] != "checkpoint") return;
  if (words.size() <= 4) {
    log.checkpoints[{*version, std::string(name)}].pieces[1] = &part;
    return;
  }
  const int64_t piece = ParseDigits(words[2], kPieceDigits).value_or(0);
  const int64_t pieces = ParseDigits(words[3], kPieceDigits).value_or(0);
  if (words.size() > 5 || piece < 1 || piece > pieces) return;
  Checkpoint& checkpoint = log.checkpoints[{*version, std::string(words[3])}];
  checkpoint.expected_pieces = pieces;
  checkpoint.pieces[piece] = &part;
}

}  // namespace

absl::StatusOr<LogSegment> NewestSegment(std::span<const Part> parts) {
  Log log;
  for (const Part& part : parts) {
    if (part.folder == kDeltaLog) Add(part, log);
  }
  LogSegment segment;
  int64_t version = -1;
  for (const auto& [key, checkpoint] : std::views::reverse(log.checkpoints)) {
    // A writer may have stopped before it wrote all the pieces.
    if (std::ssize(checkpoint.pieces) < checkpoint.expected_pieces) continue;
    for (const auto& [number, piece] : checkpoint.pieces) segment.checkpoint.push_back(*piece);
    version = key.first;
    break;
  }
  auto commit = log.commits.upper_bound(version);
  for (; commit != log.commits.end() && commit->first == version + 1; ++commit, ++version) {
    segment.commits.push_back(*commit->second);
  }
  // Even an incomplete checkpoint shows that the table has reached its version.
  const int64_t newest_checkpoint =
      log.checkpoints.empty() ? 0 : log.checkpoints.rbegin()->first.first;
  if (commit == log.commits.end() && version >= newest_checkpoint) return segment;
  return absl::InvalidArgumentError(absl::StrCat(
      "the Delta log lacks version ", version + 1,
      ", and has no complete checkpoint that covers it; restore the files of its ", kDeltaLog));
}

}  // namespace ballast::io::delta
