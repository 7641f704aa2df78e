#include "core/io/xlsx/workbook.h"

#include <filesystem>
#include <map>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/xlsx/xml.h"

namespace ballast::io {
namespace {

namespace fs = std::filesystem;

// About what a container takes for each item, besides its text.
constexpr int64_t kItemBytes = 32;

class WorkbookReader {
 public:
  WorkbookReader(const ZipArchive& archive, int64_t limit) : archive_(archive), limit_(limit) {}

  absl::StatusOr<Workbook> Read() && {
    ASSIGN_OR_RETURN(const Links root, ReadLinks(""));
    const std::string main = Find(root, "officeDocument");
    if (!main.ends_with(".xml")) return NoWorkbookError();
    ASSIGN_OR_RETURN(const Links links, ReadLinks(main));
    RETURN_IF_ERROR(ReadSheetList(main, links));
    if (workbook_.sheets.empty()) return NoWorkbookError();
    if (const std::string entry = Find(links, "sharedStrings"); archive_.Has(entry)) {
      RETURN_IF_ERROR(ReadStrings(entry));
    }
    if (const std::string entry = Find(links, "styles"); !entry.empty()) {
      RETURN_IF_ERROR(ReadStyles(entry));
    }
    return std::move(workbook_);
  }

 private:
  // A relationship from one entry to another.
  struct Link {
    std::string type;  // The last word of its URI.
    std::string entry;
  };
  using Links = std::map<std::string, Link, std::less<>>;  // By id.

  static absl::Status NoWorkbookError() {
    return absl::InvalidArgumentError(
        "this is an office document, but not an xlsx workbook; save the table as .xlsx or CSV");
  }

  static std::string Find(const Links& links, std::string_view type) {
    for (const auto& [id, link] : links) {
      if (link.type == type) return link.entry;
    }
    return "";
  }

  absl::Status Charge(int64_t text_bytes) {
    used_ += kItemBytes + text_bytes;
    return used_ <= limit_ ? absl::OkStatus() : WorkbookTooLargeError(limit_);
  }

  // The relationships of an entry, or of the whole archive if `from` is empty.
  absl::StatusOr<Links> ReadLinks(const fs::path& from) {
    const std::string entry = from.parent_path() / "_rels" / (from.filename().string() + ".rels");
    if (!archive_.Has(entry)) return NoWorkbookError();
    Links links;
    const auto on_start = [&](const XmlTag& tag) {
      if (tag.name != "Relationship") return absl::OkStatus();
      const std::string_view type = tag["Type"];
      const fs::path target = (from.parent_path() / tag["Target"]).lexically_normal();
      links[std::string(tag["Id"])] = {std::string(type.substr(type.rfind('/') + 1)),
                                       target.relative_path()};
      return Charge(tag["Id"].size() + type.size() + target.native().size());
    };
    RETURN_IF_ERROR(ParseXml(archive_, entry, {on_start}));
    return links;
  }

  absl::Status ReadSheetList(const std::string& entry, const Links& links) {
    const auto on_start = [&](const XmlTag& tag) {
      if (tag.name == "workbookPr") {
        workbook_.from_1904 |= tag["date1904"] == "1" || tag["date1904"] == "true";
      }
      if (tag.name != "sheet") return absl::OkStatus();
      const auto link = links.find(tag["id"]);
      if (link == links.end() || link->second.type != "worksheet") return absl::OkStatus();
      workbook_.sheets.push_back({UnescapeCellText(tag["name"]), link->second.entry,
                                  !tag["state"].empty() && tag["state"] != "visible"});
      if (workbook_.sheets.size() > links.size()) return DamagedWorkbookError("its sheets repeat");
      return Charge(tag["name"].size() + link->second.entry.size());
    };
    return ParseXml(archive_, entry, {on_start});
  }

  absl::Status ReadStrings(const std::string& entry) {
    RichText string;
    const auto on_start = [&](const XmlTag& tag) {
      string.Start(tag.name);
      return absl::OkStatus();
    };
    const auto on_end = [&](std::string_view element, std::string_view text) {
      string.End(element, text);
      if (element == "si") workbook_.strings.push_back(string.Take());
      return element == "t" ? Charge(text.size()) : element == "si" ? Charge(0) : absl::OkStatus();
    };
    return ParseXml(archive_, entry, {on_start, on_end});
  }

  absl::Status ReadStyles(const std::string& entry) {
    std::map<int, NumberFormat> defined;
    // Both kinds of element occur in other lists too, such as those of conditional formats.
    std::string list;
    const auto on_start = [&](const XmlTag& tag) {
      if (tag.name == "numFmts" || tag.name == "cellXfs") list = tag.name;
      int id = 0;
      if (!absl::SimpleAtoi(tag["numFmtId"], &id)) id = 0;
      if (list == "numFmts" && tag.name == "numFmt") {
        defined[id] = NumberFormat::Parse(tag["formatCode"]);
      } else if (list == "cellXfs" && tag.name == "xf") {
        workbook_.styles.push_back(defined.contains(id) ? defined[id] : NumberFormat::BuiltIn(id));
      } else {
        return absl::OkStatus();
      }
      return Charge(0);
    };
    const auto on_end = [&](std::string_view element, std::string_view /*text*/) {
      if (element == list) list.clear();
      return absl::OkStatus();
    };
    return ParseXml(archive_, entry, {on_start, on_end});
  }

  const ZipArchive& archive_;
  const int64_t limit_;
  int64_t used_ = 0;
  Workbook workbook_;
};

}  // namespace

absl::StatusOr<Workbook> ReadWorkbook(const ZipArchive& archive, int64_t limit) {
  return WorkbookReader(archive, limit).Read();
}

void RichText::End(std::string_view element, std::string_view text) {
  if (element == "t" && !is_phonetic_) text_ += text;
  if (element == "rPh") is_phonetic_ = false;
}

std::string RichText::Take() { return UnescapeCellText(std::exchange(text_, {})); }

std::string UnescapeCellText(std::string_view text) {
  constexpr size_t kEscapeBytes = sizeof("_x000D_") - 1;
  std::string plain;
  for (size_t at = 0; (at = text.find("_x")) != std::string_view::npos;) {
    plain += text.substr(0, at);
    text.remove_prefix(at);
    std::string character;
    const bool is_escape = text.size() >= kEscapeBytes && text[kEscapeBytes - 1] == '_' &&
                           absl::CUnescape(absl::StrCat("\\u", text.substr(2, 4)), &character);
    plain += is_escape ? character : "_";
    text.remove_prefix(is_escape ? kEscapeBytes : 1);
  }
  return plain += text;
}

absl::Status WorkbookTooLargeError(int64_t limit) {
  return absl::OutOfRangeError(absl::StrCat("the workbook unpacks to more than the limit of ",
                                            limit / kMiB, " MiB; save the sheet as CSV"));
}

}  // namespace ballast::io
