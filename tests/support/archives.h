// Makes zip archives and workbooks in memory. A program that includes this links libzip.

#pragma once

#include <zip.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace ballast {

// Names and their contents.
using Entries = std::vector<std::pair<std::string, std::string>>;

inline std::string MakeZip(const Entries& entries) {
  zip_source_t* file = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_source_keep(file);
  zip_t* zip = zip_open_from_source(file, ZIP_TRUNCATE, nullptr);
  for (const auto& [name, contents] : entries) {
    zip_file_add(zip, name.c_str(), zip_source_buffer(zip, contents.data(), contents.size(), 0), 0);
  }
  zip_close(zip);
  zip_stat_t stat;
  zip_source_stat(file, &stat);
  std::string bytes(stat.size, '\0');
  zip_source_open(file);
  zip_source_read(file, bytes.data(), bytes.size());
  zip_source_free(file);
  return bytes;
}

// The XML of a workbook's entries.
struct WorkbookXml {
  Entries sheets;  // By the names of the sheets.
  std::string strings = "<sst/>";
  std::string styles = "<styleSheet/>";
};

inline std::string MakeWorkbook(const WorkbookXml& xml) {
  Entries entries = {{"[Content_Types].xml", "<Types/>"}};
  std::string links;
  const auto add = [&](std::string_view type, const std::string& name, const std::string& text) {
    absl::StrAppend(&links, "<Relationship Id='", name, "' Type='a/", type, "' Target='", name,
                    ".xml'/>");
    entries.emplace_back(absl::StrCat("xl/", name, ".xml"), text);
  };
  std::string sheets;
  for (const auto& [name, text] : xml.sheets) {
    add("worksheet", name, text);
    absl::StrAppend(&sheets, "<sheet name='", name, "' r:id='", name, "'/>");
  }
  add("sharedStrings", "strings", xml.strings);
  add("styles", "styles", xml.styles);
  entries.emplace_back("xl/book.xml", "<workbook><sheets>" + sheets + "</sheets></workbook>");
  entries.emplace_back("xl/_rels/book.xml.rels", "<Relationships>" + links + "</Relationships>");
  entries.emplace_back("_rels/.rels",
                       "<Relationships><Relationship Id='a' Type='a/officeDocument' "
                       "Target='xl/book.xml'/></Relationships>");
  return MakeZip(entries);
}

}  // namespace ballast
