#include "core/io/text_output/formulas.h"

#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

#include "core/io/csv/cells.h"
#include "core/io/text/numbers.h"

namespace ballast::io {
namespace {

bool IsFormula(std::string_view cell) {
  cell = absl::StripAsciiWhitespace(cell);
  if (cell.empty() || !absl::StrContains("=+-@", cell.front())) return false;
  // Dashes alone mark a missing number.
  if (cell.find_first_not_of('-') == std::string_view::npos) return false;
  return !ParseNumber(cell, '.') && !ParseNumber(cell, ',');
}

// What stands for the cell's text. Where apostrophes are the quotes, it takes a doubled one.
std::string DefusedCell(const Cell& cell, const Syntax& syntax) {
  if (syntax.quote != '\'') return absl::StrCat("'", cell.text);
  if (cell.quote != '\0') return absl::StrCat("''", cell.text);
  const std::string_view backslash = syntax.backslashes ? "\\\\" : "\\";
  return absl::StrCat("'''", absl::StrReplaceAll(cell.text, {{"'", "''"}, {"\\", backslash}}), "'");
}

}  // namespace

std::string DefuseFormulas(std::string_view text, const Syntax& syntax) {
  std::string safe;
  safe.reserve(text.size());
  const char* copied = text.data();
  std::vector<Cell> cells;
  RecordSplitter splitter(text, syntax);
  while (const std::optional<Record> record = splitter.Next()) {
    if (!SplitCells(record->text, syntax, cells, text.size()).ok()) {
      // A title with a stray quote.
      SplitCells(record->text, {.cr_ends_line = syntax.cr_ends_line, .delimiter = syntax.delimiter},
                 cells, text.size())
          .IgnoreError();
    }
    for (const Cell& cell : cells) {
      if (!IsFormula(cell.text)) continue;
      const char* start = cell.text.data();
      safe.append(copied, start).append(DefusedCell(cell, syntax));
      copied = start + cell.text.size();
    }
  }
  return safe.append(copied, text.data() + text.size());
}

}  // namespace ballast::io
