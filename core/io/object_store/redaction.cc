#include "core/io/object_store/redaction.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/util/uri.h"

namespace ballast::io {
namespace {

constexpr char kHidden[] = "[hidden]";
// Anything shorter is no secret, and hiding it would garble ordinary words.
constexpr size_t kLeastSecretBytes = 6;

std::vector<std::string> Secrets(const Environment& environment) {
  std::vector<std::string> secrets;
  for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                           "AWS_CONTAINER_AUTHORIZATION_TOKEN", "AZURE_STORAGE_KEY",
                           "AZURE_CLIENT_SECRET", "AZURE_STORAGE_SAS_TOKEN"}) {
    secrets.emplace_back(absl::StripAsciiWhitespace(environment(name)));
  }
  // A library may put the token's fields in another order. Its signature is the secret one.
  const std::string token = secrets.back();
  for (std::string_view field : absl::StrSplit(token, absl::ByAnyChar("?&"))) {
    if (absl::ConsumePrefix(&field, "sig=")) secrets.emplace_back(field);
  }
  return secrets;
}

std::string WithBareUrls(std::string_view text) {
  constexpr std::string_view kMark = "://";
  std::string bare;
  for (size_t mark = text.find(kMark); mark != std::string_view::npos; mark = text.find(kMark)) {
    bare += text.substr(0, mark + kMark.size());
    text.remove_prefix(mark + kMark.size());
    // Arrow puts a URL in quotes, but a key may hold a quote too.
    const size_t query = std::min(text.find_first_of("? \t\r\n"), text.size());
    const size_t end = std::min(text.find_first_of("'\"< \t\r\n", query), text.size());
    std::string_view url = text.substr(0, query);
    if (const size_t at = url.substr(0, url.find('/')).rfind('@'); at != std::string_view::npos) {
      url.remove_prefix(at + 1);
    }
    bare += url;
    text.remove_prefix(end);
  }
  return bare.append(text);
}

}  // namespace

std::string WithoutCredentials(std::string_view message, const Environment& environment) {
  std::vector<std::pair<std::string, std::string>> replacements;
  for (const std::string& secret : Secrets(environment)) {
    if (secret.size() < kLeastSecretBytes) continue;
    const std::string decoded = arrow::util::UriUnescape(secret);
    for (const std::string& spelling : {secret, decoded, arrow::util::UriEscape(decoded)}) {
      replacements.emplace_back(spelling, kHidden);
    }
  }
  return absl::StrReplaceAll(WithBareUrls(message), replacements);
}

}  // namespace ballast::io
