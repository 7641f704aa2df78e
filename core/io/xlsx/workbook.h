// Reads what the sheets of an Excel workbook share (ECMA-376, SpreadsheetML).

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/compression/zip_archive.h"
#include "core/io/xlsx/number_format.h"

namespace ballast::io {

struct Workbook {
  struct Sheet {
    std::string name;
    std::string entry;  // Its name in the archive.
    bool is_hidden = false;
  };

  std::vector<Sheet> sheets;  // Sheets that hold only a chart are left out.
  // Cells refer to both of these by position.
  std::vector<std::string> strings;
  std::vector<NumberFormat> styles;
  bool from_1904 = false;
};

// Returns InvalidArgument if the archive is not such a workbook, and OutOfRange if what it reads
// would take more than `limit` bytes.
absl::StatusOr<Workbook> ReadWorkbook(const ZipArchive& archive, int64_t limit);

// Collects a string that may be made of several runs of text, without its phonetic hints. It is
// given every start and end of an element within the string.
class RichText {
 public:
  void Start(std::string_view element) { is_phonetic_ |= element == "rPh"; }
  void End(std::string_view element, std::string_view text);
  size_t size() const { return text_.size(); }
  // Returns the string, and starts on the next.
  std::string Take();

 private:
  std::string text_;
  bool is_phonetic_ = false;
};

// Replaces each escape such as _x000D_, which a workbook uses for a character that XML forbids.
std::string UnescapeCellText(std::string_view text);

// The error for a workbook that takes more than `limit` bytes once it is unpacked.
absl::Status WorkbookTooLargeError(int64_t limit);

}  // namespace ballast::io
