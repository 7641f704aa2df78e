#include "core/io/xlsx/sheet.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/text/decimal_marks.h"
#include "core/io/xlsx/xml.h"

namespace ballast::io {
namespace {

// The format's own limits.
constexpr int kMaxSheetColumns = 16'384;
constexpr int kMaxSheetRows = 1'048'576;
constexpr int kLetters = 26;

using Sheet = Workbook::Sheet;

// The column of a reference such as "AB12", counted from 1. It is 0 if there are no letters.
int ColumnOf(std::string_view reference) {
  int column = 0;
  for (const char c : reference) {
    if (!absl::ascii_isalpha(c) || column > kMaxSheetColumns) break;
    column = column * kLetters + (absl::ascii_toupper(c) - 'A' + 1);
  }
  return column;
}

std::string ColumnName(int column) {
  if (column == 0) return "";
  return ColumnName((column - 1) / kLetters) + static_cast<char>('A' + (column - 1) % kLetters);
}

class SheetReader {
 public:
  SheetReader(const Workbook& workbook, const SheetOptions& options)
      : workbook_(workbook), options_(options) {}

  // Reads the whole sheet, or only up to its first filled cell.
  absl::Status Read(const ZipArchive& archive, const Sheet& sheet, bool stops_at_first) {
    const auto on_end = [&](std::string_view element, std::string_view text) {
      RETURN_IF_ERROR(End(element, text));
      return stops_at_first && has_cells() ? absl::AlreadyExistsError("") : absl::OkStatus();
    };
    const absl::Status status =
        ParseXml(archive, sheet.entry, {[this](const XmlTag& tag) { return Start(tag); }, on_end});
    return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
  }

  const MarkCounts& numbers() const { return numbers_; }
  bool has_cells() const { return !rows_.empty(); }

  // Needs has_cells().
  absl::StatusOr<std::string> Assemble() const {
    const int left = std::ranges::min(rows_, {}, &Row::first_column).first_column;
    const int right = std::ranges::max(rows_, {}, &Row::last_column).last_column;
    std::string text(rows_.front().number - 1, '\n');
    int number = rows_.front().number;
    size_t start = 0;
    for (const Row& row : rows_) {
      for (; number <= row.number; ++number) {
        if (number < row.number) {
          text.append(right - left, ',');
        } else {
          text.append(row.first_column - left, ',').append(cells_, start, row.end - start);
          text.append(right - row.last_column, ',');
        }
        text += '\n';
        if (std::ssize(text) > options_.limit) return WorkbookTooLargeError(options_.limit);
      }
      start = row.end;
    }
    return text;
  }

 private:
  // A row that has a filled cell. Rows and columns are counted from 1.
  struct Row {
    int number = 0;
    int first_column = 0;
    int last_column = 0;
    size_t end = 0;  // Where its text ends in cells_.
  };

  struct Cell {
    std::string type;
    size_t style = 0;
    bool has_formula = false;
    std::string value;
  };

  absl::Status Start(const XmlTag& tag) {
    if (tag.name == "sheetData") is_in_data_ = true;
    if (!is_in_data_) return absl::OkStatus();
    inline_text_.Start(tag.name);
    // A row or a cell that has no reference follows the one before it.
    if (tag.name == "row") {
      int number = 0;
      if (!absl::SimpleAtoi(tag["r"], &number)) number = row_ + 1;
      if (number <= row_ || number > kMaxSheetRows) return Damaged("its rows are out of order");
      row_ = number;
      column_ = 0;
    } else if (tag.name == "c") {
      const int column = tag["r"].empty() ? column_ + 1 : ColumnOf(tag["r"]);
      if (row_ == 0 || column <= column_ || column > kMaxSheetColumns || is_in_cell_) {
        return Damaged("its cells are out of order");
      }
      column_ = column;
      is_in_cell_ = true;
      cell_ = {.type = std::string(tag["t"])};
      if (!absl::SimpleAtoi(tag["s"], &cell_.style)) cell_.style = 0;
    }
    return absl::OkStatus();
  }

  absl::Status End(std::string_view element, std::string_view text) {
    if (element == "sheetData") is_in_data_ = false;
    if (!is_in_cell_) return absl::OkStatus();
    inline_text_.End(element, text);
    if (std::cmp_greater(cells_.size() + inline_text_.size(), options_.limit)) {
      return WorkbookTooLargeError(options_.limit);
    }
    if (element == "row") return Damaged("a row is within a cell");
    if (element == "v") cell_.value = text;
    if (element == "f") cell_.has_formula = true;
    if (element != "c") return absl::OkStatus();
    is_in_cell_ = false;
    ASSIGN_OR_RETURN(const std::string spelled, SpellCell());
    if (!absl::StripAsciiWhitespace(spelled).empty() || cell_.type == "e") Append(spelled);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> SpellCell() {
    std::string inline_text = inline_text_.Take();
    const auto& [type, style, has_formula, value] = cell_;
    if (type == "inlineStr" && !inline_text.empty()) return inline_text;
    if (type == "str" || type == "inlineStr" || type == "d") return UnescapeCellText(value);
    if (value.empty() && has_formula) {
      return absl::InvalidArgumentError(absl::StrCat(
          "cell ", Reference(), " has a formula that was saved without its value; open the ",
          "workbook in a spreadsheet program and save it again"));
    }
    if (value.empty() || type == "e") return "";
    if (type == "b") return value == "0" || value == "false" ? "FALSE" : "TRUE";
    if (type == "s") {
      size_t index = 0;
      if (absl::SimpleAtoi(value, &index) && index < workbook_.strings.size()) {
        return workbook_.strings[index];
      }
      return Damaged("a shared string is missing");
    }
    // A long id that a program wrote would lose digits as a float.
    constexpr size_t kExactDigits = 15;
    if (value.size() > kExactDigits && std::ranges::all_of(value, absl::ascii_isdigit))
      return value;
    double number = 0;
    if (!absl::SimpleAtod(value, &number)) return Damaged(Quoted(value) + " is not a number");
    const NumberFormat format =
        style < workbook_.styles.size() ? workbook_.styles[style] : NumberFormat();
    if (format.is_percentage && options_.shows_percentages) {
      // A spreadsheet keeps 15 digits, so this drops only the error of the product.
      return absl::StrReplaceAll(absl::StrFormat("%.15g%%", 100 * number),
                                 {{".", std::string(1, options_.decimal)}});
    }
    std::string spelled = format.Spell(number, workbook_.from_1904, options_.decimal);
    numbers_.Add(spelled, options_.decimal);
    return spelled;
  }

  void Append(std::string_view text) {
    if (rows_.empty() || rows_.back().number != row_) rows_.push_back({row_, column_, column_});
    Row& row = rows_.back();
    cells_.append(column_ - row.last_column, ',');
    if (text.find_first_of(",\"\r\n") == std::string_view::npos) {
      cells_ += text;
    } else {
      absl::StrAppend(&cells_, "\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
    }
    row.last_column = column_;
    row.end = cells_.size();
  }

  std::string Reference() const { return absl::StrCat(ColumnName(column_), row_); }

  absl::Status Damaged(std::string_view how) const {
    return DamagedWorkbookError(absl::StrCat(how, ", near ", Reference()));
  }

  const Workbook& workbook_;
  const SheetOptions& options_;
  bool is_in_data_ = false;
  bool is_in_cell_ = false;
  int row_ = 0;
  int column_ = 0;
  Cell cell_;
  RichText inline_text_;
  MarkCounts numbers_;
  std::vector<Row> rows_;
  std::string cells_;  // The text of each row, from its first filled cell to its last.
};

std::string ListNames(const std::vector<const Sheet*>& sheets) {
  return absl::StrJoin(sheets, ", ",
                       [](std::string* out, const Sheet* sheet) { *out += Quoted(sheet->name); });
}

absl::StatusOr<const Sheet*> ChooseSheet(const ZipArchive& archive, const Workbook& workbook,
                                         const SheetOptions& options) {
  std::vector<const Sheet*> all;
  for (const Sheet& sheet : workbook.sheets) {
    // A workbook's sheets cannot differ in case alone.
    if (!options.name.empty() && absl::EqualsIgnoreCase(sheet.name, options.name)) return &sheet;
    all.push_back(&sheet);
  }
  if (!options.name.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("there is no sheet ", Quoted(options.name),
                                                   "; `sheet` can be ", ListNames(all)));
  }
  if (all.size() == 1) return all.front();
  std::vector<const Sheet*> filled;
  for (const Sheet* sheet : all) {
    if (sheet->is_hidden) continue;
    SheetReader reader(workbook, options);
    // A sheet with a cell that cannot be read is not empty either.
    absl::Status status = reader.Read(archive, *sheet, /*stops_at_first=*/true);
    if (!status.ok() && !absl::IsInvalidArgument(status)) return status;
    if (!status.ok() || reader.has_cells()) filled.push_back(sheet);
  }
  if (filled.size() == 1) return filled.front();
  return absl::InvalidArgumentError(
      absl::StrCat("the workbook has several sheets: ", ListNames(filled.empty() ? all : filled),
                   "; choose one with `sheet`"));
}

}  // namespace

absl::StatusOr<SheetText> SheetAsCsv(const ZipArchive& archive, const Workbook& workbook,
                                     const SheetOptions& options) {
  ASSIGN_OR_RETURN(const Sheet* sheet, ChooseSheet(archive, workbook, options));
  SheetReader reader(workbook, options);
  RETURN_IF_ERROR(reader.Read(archive, *sheet, /*stops_at_first=*/false));
  if (!reader.has_cells())
    return absl::InvalidArgumentError(absl::StrCat("the sheet ", Quoted(sheet->name), " is empty"));
  ASSIGN_OR_RETURN(std::string csv, reader.Assemble());
  return SheetText{std::move(csv), reader.numbers().Ambiguous(options.decimal) > 0};
}

}  // namespace ballast::io
