// The daemon's log: one line on standard error for each event, as named fields.

#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/log_severity.h"

namespace ballast::server {

enum class LogFormat { kText, kJson };

using LogFields = std::vector<std::pair<std::string_view, std::string>>;

// Sets what is written and how, for the libraries' messages too. Call it once, before any thread.
void StartLog(LogFormat format, absl::LogSeverity least);

// Thread-safe. Values may hold any bytes. Empty ones are left out.
void Log(absl::LogSeverity severity, std::string_view message, const LogFields& fields = {});

inline void LogInfo(std::string_view message, const LogFields& fields = {}) {
  Log(absl::LogSeverity::kInfo, message, fields);
}
inline void LogWarning(std::string_view message, const LogFields& fields = {}) {
  Log(absl::LogSeverity::kWarning, message, fields);
}
inline void LogError(std::string_view message, const LogFields& fields = {}) {
  Log(absl::LogSeverity::kError, message, fields);
}

// Warns that a call was turned away. Anyone can cause that, so only so many are logged each second,
// and the next line counts those that were left out.
void LogRefusal(LogFields fields);

}  // namespace ballast::server
