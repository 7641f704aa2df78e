#include "server/log/log.h"

#include <cstdint>
#include <cstdio>
#include <iomanip>
#include <mutex>
#include <sstream>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

#include "base/text.h"

namespace ballast::server {
namespace {

LogFormat log_format = LogFormat::kText;
absl::LogSeverity least_severity = absl::LogSeverity::kWarning;

// Returns the text as a JSON string. Printable leaves no character that needs another escape.
std::string InQuotes(std::string_view text) {
  return (std::ostringstream() << std::quoted(Printable(text))).str();
}

void AppendField(std::string_view name, std::string_view value, std::string& line) {
  if (log_format == LogFormat::kJson) {
    absl::StrAppend(&line, line.empty() ? "{" : ",", InQuotes(name), ":", InQuotes(value));
    return;
  }
  const std::string quoted = InQuotes(value);
  const bool is_word =
      quoted.size() == value.size() + 2 && value.find_first_of(" =") == std::string_view::npos;
  absl::StrAppend(&line, line.empty() ? "" : " ", name, "=", is_word ? value : quoted);
}

class LibrarySink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    Log(entry.log_severity(), entry.text_message(),
        {{"source", std::string(entry.source_basename())}});
  }
};

}  // namespace

void StartLog(LogFormat format, absl::LogSeverity least) {
  log_format = format;
  least_severity = least;
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  static auto* const sink = new LibrarySink;  // Libraries log until the very end.
  absl::AddLogSink(sink);
}

void Log(absl::LogSeverity severity, std::string_view message, const LogFields& fields) {
  if (severity < least_severity) return;
  std::string line;
  AppendField("time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
              line);
  AppendField("level", absl::AsciiStrToLower(absl::LogSeverityName(severity)), line);
  AppendField("message", message, line);
  for (const auto& [name, value] : fields) {
    if (!value.empty()) AppendField(name, value, line);
  }
  line += log_format == LogFormat::kJson ? "}\n" : "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void LogRefusal(LogFields fields) {
  constexpr int kMostEachSecond = 20;
  static std::mutex mutex;  // Guards the three below.
  static int64_t second = 0;
  static int logged = 0;
  static int64_t left_out = 0;
  {
    const std::lock_guard lock(mutex);
    const int64_t now = absl::ToUnixSeconds(absl::Now());
    if (std::exchange(second, now) != now) logged = 0;
    if (logged == kMostEachSecond) {
      ++left_out;
      return;
    }
    ++logged;
    if (left_out > 0) fields.emplace_back("left_out", absl::StrCat(std::exchange(left_out, 0)));
  }
  LogWarning("call refused", fields);
}

}  // namespace ballast::server
