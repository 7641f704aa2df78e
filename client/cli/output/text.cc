#include "client/cli/output/text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/text.h"

namespace ballast::cli {
namespace {

constexpr int kColumnGap = 2;

// Counts UTF-8 characters, by leaving out their continuation bytes.
int Width(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, ContinuesCharacter);
}

}  // namespace

std::string FormatCount(int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return absl::StrCat("1 ", noun);
  if (plural.empty()) return absl::StrCat(FormatCount(count), " ", noun, "s");
  return absl::StrCat(FormatCount(count), " ", plural);
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < kKiB) return absl::StrCat(bytes, " B");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / kKiB;
  size_t unit = 0;
  for (; value >= kKiB && unit + 1 < kUnits.size(); ++unit) value /= kKiB;
  return absl::StrFormat("%.1f %s", value, kUnits[unit]);
}

std::string FormatSeconds(double seconds) {
  if (seconds < 1) return absl::StrFormat("%.3f s", seconds);
  if (seconds < 59.95) return absl::StrFormat("%.1f s", seconds);
  const int64_t whole = std::llround(seconds);
  return absl::StrFormat("%d min %02d s", whole / 60, whole % 60);
}

std::string FormatPercent(double fraction) {
  if (fraction > 0 && fraction < 1) fraction = std::clamp(fraction, 0.001, 0.999);
  return absl::StrFormat("%.1f%%", 100 * fraction);
}

std::string JoinNames(const std::vector<std::string>& names, int width) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool last = i + 1 == names.size();
    if (i > 0 && !last && Width(text) + Width(names[i]) > width) {
      return absl::StrCat(text, " and ", FormatCount(names.size() - i), " more");
    }
    absl::StrAppend(&text, i > 0 ? ", " : "", names[i]);
  }
  return text;
}

void TextTable::Add(const std::vector<std::string>& cells) {
  std::vector<std::string>& row = rows_.emplace_back();
  for (const std::string& cell : cells) row.push_back(Printable(cell));
}

std::string TextTable::Render(std::string_view indent) const {
  std::vector<int> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - Width(row[i]), ' ');
      line += alignment_[i] == 'r' ? padding + row[i] : row[i] + padding;
      line.append(kColumnGap, ' ');
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

}  // namespace ballast::cli
