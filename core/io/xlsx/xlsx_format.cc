#include "core/io/xlsx/xlsx_format.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "core/io/compression/zip_archive.h"
#include "core/io/csv/csv_format.h"
#include "core/io/expected_table.h"
#include "core/io/held_memory.h"
#include "core/io/limits.h"
#include "core/io/reader.h"
#include "core/io/xlsx/sheet.h"
#include "core/io/xlsx/workbook.h"

namespace ballast::io {
namespace {

// A workbook stores its numbers without a notation. Those that a model will score are therefore
// spelled as its training table spelled them, which is also how it reads numbers stored as text.
SheetOptions SheetOptionsOf(const ReadOptions& options) {
  SheetOptions sheet = {.name = options.sheet};
  if (options.expected) {
    for (const auto& [column, notation] : options.expected->record.notations) {
      if (notation.decimal == ',') sheet.decimal = ',';
      sheet.shows_percentages |= notation.unit == kPercent;
    }
  }
  sheet.decimal = options.decimal.value_or(sheet.decimal);
  return sheet;
}

// About what converting a workbook takes. Its true size is known only afterwards.
constexpr int64_t kUsualBytesPerStoredByte = 4;

// Sets the options' usual decimal mark if the text needs it.
absl::StatusOr<Input> ConvertToCsv(Input& input, ReadOptions& options, bool is_last) {
  RETURN_IF_ERROR(input.Unpack());
  ASSIGN_OR_RETURN(auto file, input.OpenFile());
  ASSIGN_OR_RETURN(const auto archive, ZipArchive::Open(std::move(file)));
  SheetOptions sheet = SheetOptionsOf(options);
  sheet.limit = std::min(input.block_limit(), StreamLimit(input.bytes()));
  RETURN_IF_ERROR(
      HeldMemory::Add(0, std::min(sheet.limit, kUsualBytesPerStoredByte * input.bytes())));
  ASSIGN_OR_RETURN(const Workbook workbook, ReadWorkbook(*archive, sheet.limit));
  ASSIGN_OR_RETURN(SheetText converted, SheetAsCsv(*archive, workbook, sheet));
  if (converted.has_ambiguous_numbers || options.expected) options.usual_decimal = sheet.decimal;
  std::string& text = converted.csv;
  // The next workbook is likely to be as large, and its text exists twice while it is assembled.
  RETURN_IF_ERROR(HeldMemory::Add(text.size(), is_last ? 0 : 2 * text.size()));
  Part part = Part::Bytes(std::move(text), input.name());
  part.folder = input.folder();
  return Input::Open(std::move(part), options.memory_limit);
}

bool Recognizes(std::string_view start, bool /*named_csv*/) { return IsZip(start); }

absl::StatusOr<std::unique_ptr<Reader>> OpenWorkbook(ReaderRequest request) {
  ReadOptions options = request.options;
  options.encoding.clear();
  options.delimiter = ',';
  options.quote = '"';
  options.backslashes = false;
  // One workbook at a time, since each may take as much memory as a block.
  std::vector<Input> sheets;
  for (Input& input : request.inputs) {
    RETURN_IF_ERROR(request.progress.Report(0));
    absl::StatusOr<Input> sheet = ConvertToCsv(input, options, &input == &request.inputs.back());
    RETURN_IF_ERROR(input.NameInError(sheet.status()));
    sheets.push_back(*std::move(sheet));
  }
  return kCsvFormat.open_reader(
      {Format::kCsv, std::move(sheets), options, request.pool, request.progress});
}

}  // namespace

// Input has already opened any archive that is not an office document.
constexpr FileFormat kXlsxFormat = {.id = Format::kXlsx,
                                    .name = "xlsx",
                                    .extensions = ".xlsx .xlsm",
                                    .recognizes = Recognizes,
                                    .open_reader = OpenWorkbook};

}  // namespace ballast::io
