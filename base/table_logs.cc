#include "base/table_logs.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#include "base/status_macros.h"

namespace ballast {
namespace {

// Iceberg's writers name such a file by its version, a UUID or both, as in v3.metadata.json. Other
// programs name one after the data that it describes, as in train.metadata.json.
bool IsIcebergMetadata(std::string_view name) {
  absl::ConsumePrefix(&name, "v");
  const size_t dot = name.find_first_not_of("0123456789abcdef-");
  if (dot == 0 || dot == std::string_view::npos) return false;
  return absl::StripPrefix(name.substr(dot), ".gz").starts_with(".metadata.json");
}

struct Log {
  std::string_view folder;
  // If the folder's name says too little, whether a name in it shows a log.
  bool (*is_entry)(std::string_view name);
  std::string_view table;
  std::string_view reader;  // Empty if Ballast reads the table.
};

constexpr Log kLogs[] = {
    {kDeltaLog, nullptr, "a Delta table", ""},
    {".hoodie", nullptr, "a Hudi table", "spark.read.format(\"hudi\")"},
    {"_spark_metadata", nullptr, "the output of a Spark stream", "spark.read"},
    {"metadata", IsIcebergMetadata, "an Iceberg table", "Spark or the pyiceberg package"}};

struct LoggedTable {
  const Log& log;
  std::string_view table;
};

std::optional<LoggedTable> FindLog(std::string_view path) {
  const std::string padded = absl::StrCat("/", path, "/");
  for (const Log& log : kLogs) {
    const size_t at = padded.rfind(absl::StrCat("/", log.folder, "/"));
    if (at == std::string::npos) continue;
    const std::string_view below = std::string_view(padded).substr(at + log.folder.size() + 2);
    if (log.is_entry == nullptr || log.is_entry(below)) {
      return LoggedTable{.log = log, .table = path.substr(0, at)};
    }
  }
  return std::nullopt;
}

// Returns the path of some entry of a log in a folder above the path, or "" if there is none.
std::string LogEntryAbove(std::string_view path, const ListFolder& list) {
  for (size_t slash = path.find('/', 1); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    for (const Log& log : kLogs) {
      for (const std::string& entry : list(absl::StrCat(path.substr(0, slash + 1), log.folder))) {
        if (FindLog(entry)) return entry;
      }
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> TableOfLog(std::string_view path) {
  const std::optional<LoggedTable> found = FindLog(path);
  return found ? std::optional<std::string>(found->table) : std::nullopt;
}

absl::Status CheckNoTableLog(std::string_view path) {
  const std::optional<LoggedTable> found = FindLog(path);
  if (!found) return absl::OkStatus();
  const std::string advice = found->log.reader.empty()
                                 ? "name that folder itself, and its live rows are read"
                                 : absl::StrCat("read its live rows with ", found->log.reader,
                                                ", and pass those or save them to a new folder");
  return absl::InvalidArgumentError(absl::StrCat(
      found->table, " is ", found->log.table,
      ", whose files may hold rows that are deleted, replaced or not committed; ", advice));
}

absl::Status CheckNoTableLogAbove(std::string_view path, const ListFolder& list) {
  return CheckNoTableLog(LogEntryAbove(path, list));
}

absl::Status CheckOutputOutsideTables(std::string_view path, std::string_view name,
                                      const ListFolder& list) {
  const std::string entry = LogEntryAbove(path, list);
  const std::optional<LoggedTable> found = FindLog(entry);
  if (!found) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot write ", name, ": ", found->table, " is ", found->log.table,
      ", and a file that its log does not list may be deleted or may damage it; put the output "
      "outside that folder"));
}

std::vector<std::string> ListLocalFolder(const std::string& folder) {
  std::vector<std::string> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

absl::Status CheckLocalOutputOutsideTables(const std::string& path, std::string_view name) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  RETURN_IF_ERROR(CheckOutputOutsideTables(std::filesystem::weakly_canonical(whole, error).native(),
                                           name, ListLocalFolder));
  return CheckOutputOutsideTables(whole.lexically_normal().native(), name, ListLocalFolder);
}

}  // namespace ballast
