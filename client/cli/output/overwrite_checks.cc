#include "client/cli/output/overwrite_checks.h"

#include <filesystem>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#include "base/data_files.h"
#include "base/status_macros.h"
#include "client/cli/location.h"

namespace ballast::cli {
namespace {

namespace fs = std::filesystem;

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    std::string byte;
    const bool is_escape =
        text.size() > 2 && text[0] == '%' && absl::HexStringToBytes(text.substr(1, 2), &byte);
    decoded += is_escape ? byte[0] : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

// The file that a name stands for on this machine, with `stream` for "-". Empty if there is none.
fs::path LocalPath(const std::string& name, const char* stream) {
  constexpr std::string_view kFileScheme = "file://";
  if (name == kStandardStream) return stream;
  if (!IsUri(name)) return name;
  if (!absl::StartsWithIgnoreCase(name, kFileScheme)) return {};
  const std::string_view path =
      absl::StripPrefix(std::string_view(name).substr(kFileScheme.size()), "localhost");
  return path.starts_with('/') ? PercentDecoded(path) : "";
}

fs::path OutputPath(const std::string& name) { return LocalPath(name, "/dev/stdout"); }

absl::Status CheckNotOverwritten(const std::string& name, const std::string& output,
                                 bool must_exist) {
  const fs::path input = LocalPath(name, "/dev/stdin");
  const absl::StatusOr<std::vector<DataFile>> files = ListDataFiles(input);
  if (!files.ok()) return must_exist ? files.status() : absl::OkStatus();
  const fs::path target = OutputPath(output);
  std::error_code error;
  for (const DataFile& file : *files) {
    // A terminal or a socket may well be both.
    if (!fs::is_regular_file(target, error) || !fs::equivalent(file.path, target, error)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the output would replace the input ",
                     name == kStandardStream ? "that is on standard input" : file.path.string(),
                     "; give it a new name"));
  }
  return output == kStandardStream ? absl::OkStatus() : CheckOutside(input, target);
}

}  // namespace

absl::Status CheckSource(const std::string& name, const std::string& output) {
  return CheckNotOverwritten(name, output, /*must_exist=*/name != kStandardStream && !IsUri(name));
}

absl::Status CheckSources(const v1::JobSpec& spec, const std::string& output) {
  for (const std::string& name :
       {spec.input().has_uri() ? spec.input().uri() : spec.input().name(),
        spec.predict().model().uri(), spec.evaluate().model().uri(), spec.explain().model().uri(),
        spec.export_().model().uri(), spec.scale().ranges().uri()}) {
    RETURN_IF_ERROR(CheckNotOverwritten(name, output, /*must_exist=*/false));
  }
  return absl::OkStatus();
}

bool IsSameOutput(const std::string& one, const std::string& other) {
  std::error_code error;
  const auto resolve = [&](const std::string& name) {
    return fs::weakly_canonical(fs::absolute(OutputPath(name), error), error);
  };
  const fs::path path = resolve(one);
  return !path.empty() && path == resolve(other);
}

}  // namespace ballast::cli
