// Converts one sheet of an Excel workbook to comma-separated text.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/io/compression/zip_archive.h"
#include "core/io/xlsx/workbook.h"

namespace ballast::io {

struct SheetOptions {
  // If it is empty, the workbook must have only one visible sheet with cells.
  std::string_view name;
  char decimal = '.';
  // This says whether a cell that the sheet shows as 35% is written so, and not as 0.35.
  bool shows_percentages = false;
  int64_t limit = 0;  // The most bytes that the text may have.
};

struct SheetText {
  std::string csv;
  // This says whether a cell that is stored as a number came out as ambiguous as 1.125 is.
  bool has_ambiguous_numbers = false;
};

// Each row of the sheet becomes a record, so lines keep the numbers of their rows unless a cell
// spans lines. Empty columns at either side and empty rows at the end are left out. A formula gives
// the value that was saved with it, and an error such as #DIV/0! gives an empty cell. Returns
// InvalidArgument, with the names of the sheets, if `options` do not choose one.
absl::StatusOr<SheetText> SheetAsCsv(const ZipArchive& archive, const Workbook& workbook,
                                     const SheetOptions& options);

}  // namespace ballast::io
