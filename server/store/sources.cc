#include "server/store/sources.h"

#include <string>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::server {

const Sources::Files* Sources::CopyOf(std::string_view uri) const {
  const auto found = holdings_.find(absl::StrCat("uri ", uri));
  return found == holdings_.end() ? nullptr : &found->second;
}

void Sources::KeepCopy(std::string_view uri, Files copy) {
  holdings_[absl::StrCat("uri ", uri)] = std::move(copy);
}

absl::StatusOr<Sources::Files> Sources::Find(std::string_view kind, std::string_view id,
                                             const Lookup& lookup) {
  const std::string role = absl::StrCat(kind, " ", id);
  if (const auto found = holdings_.find(role); found != holdings_.end()) return found->second;
  if (!lookup) {
    return absl::InternalError(
        absl::StrCat("the files of ", role, " are missing from the daemon's state folder"));
  }
  ASSIGN_OR_RETURN(Files files, lookup(id));
  return holdings_[role] = std::move(files);
}

}  // namespace ballast::server
