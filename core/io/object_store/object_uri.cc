#include "core/io/object_store/object_uri.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ballast::io {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// A store's own comes first, then Hadoop's.
constexpr std::pair<std::string_view, Store> kSchemes[] = {{"s3://", Store::kS3},
                                                           {"s3a://", Store::kS3},
                                                           {"gs://", Store::kGcs},
                                                           {"abfs://", Store::kAzure},
                                                           {"abfss://", Store::kAzure}};

std::optional<Store> TakeScheme(std::string_view& text) {
  for (const auto& [scheme, store] : kSchemes) {
    if (!absl::StartsWithIgnoreCase(text, scheme)) continue;
    text.remove_prefix(scheme.size());
    return store;
  }
  return std::nullopt;
}

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; }

bool IsName(std::string_view text) {
  return !text.empty() && absl::ascii_isalnum(text.front()) &&
         std::ranges::all_of(text, IsNameCharacter);
}

// "?name=", as opposed to a glob's question mark.
bool HasQuery(std::string_view text) {
  for (size_t mark = text.find('?'); mark != kNotFound; mark = text.find('?', mark + 1)) {
    const std::string_view rest = text.substr(mark + 1);
    const auto end = std::ranges::find_if_not(rest, IsNameCharacter);
    if (end != rest.begin() && end != rest.end() && *end == '=') return true;
  }
  return false;
}

// Some stores take a backslash for a slash, and would resolve the dots themselves.
bool HidesDots(std::string_view name) {
  const std::vector<std::string_view> pieces = absl::StrSplit(name, '\\');
  return std::ranges::count(pieces, "..") > 0;
}

}  // namespace

bool ObjectUri::HasScheme(std::string_view text) { return TakeScheme(text).has_value(); }

absl::StatusOr<ObjectUri> ObjectUri::Parse(std::string_view text) {
  const std::optional<Store> store = TakeScheme(text);
  if (!store) return absl::InvalidArgumentError("the URI names no object store");
  ObjectUri uri = {.store = *store, .is_prefix = text.ends_with('/')};
  if (text.empty()) return uri;

  std::string_view bucket = text.substr(0, text.find('/'));
  const std::string_view key = text.substr(bucket.size());
  if (const size_t at = bucket.find('@'); at != kNotFound && uri.store == Store::kAzure) {
    std::string_view host = bucket.substr(at + 1);
    if (absl::ConsumeSuffix(&host, ".dfs.core.windows.net") && IsName(host)) {
      uri.account = host;
      bucket = bucket.substr(0, at);
    }
  }
  if (!IsName(bucket) || HasQuery(key)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "an object's URI is only ", uri.ToString(),
        "BUCKET/KEY; the endpoint and the credentials come from the daemon's environment"));
  }
  std::vector<std::string_view> names = {bucket};
  for (const std::string_view name : absl::StrSplit(key, '/', absl::SkipEmpty())) {
    if (name == ".." && names.size() > 1) {
      names.pop_back();
    } else if (HidesDots(name) || std::ranges::any_of(name, absl::ascii_iscntrl)) {
      return absl::InvalidArgumentError(
          "an object's key may neither lead out of its bucket nor hold a control character");
    } else if (name != ".") {
      names.push_back(name);
    }
  }
  uri.path = absl::StrJoin(names, "/");
  return uri;
}

std::string ObjectUri::ToString() const {
  const auto scheme =
      std::ranges::find(kSchemes, store, [](const auto& one) { return one.second; });
  return absl::StrCat(scheme->first, path);
}

bool ObjectUri::Contains(const ObjectUri& other) const {
  return store == other.store &&
         (path.empty() || other.path == path || other.path.starts_with(path + '/'));
}

}  // namespace ballast::io
