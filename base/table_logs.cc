#include "base/table_logs.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast {
namespace {

struct Log {
  std::string_view folder;
  std::string_view file;  // If the folder's name says too little, what a name in it contains.
  std::string_view table;
  std::string_view reader;  // Empty if Ballast reads the table.
};

constexpr Log kLogs[] = {
    {kDeltaLog, "", "a Delta table", ""},
    {".hoodie", "", "a Hudi table", "spark.read.format(\"hudi\")"},
    {"_spark_metadata", "", "the output of a Spark stream", "spark.read"},
    {"metadata", ".metadata.json", "an Iceberg table", "Spark or the pyiceberg package"}};

struct LoggedTable {
  const Log& log;
  std::string_view table;
};

std::optional<LoggedTable> FindLog(std::string_view path) {
  const std::string padded = absl::StrCat("/", path, "/");
  for (const Log& log : kLogs) {
    const size_t at = padded.rfind(absl::StrCat("/", log.folder, "/"));
    if (at != std::string::npos && absl::StrContains(path.substr(at), log.file)) {
      return LoggedTable{.log = log, .table = path.substr(0, at)};
    }
  }
  return std::nullopt;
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
  for (size_t slash = path.find('/', 1); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    for (const Log& log : kLogs) {
      for (const std::string& entry : list(absl::StrCat(path.substr(0, slash + 1), log.folder))) {
        RETURN_IF_ERROR(CheckNoTableLog(entry));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace ballast
