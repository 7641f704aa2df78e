#include "server/store/access/job_inputs.h"

#include <string>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::server {

const JobInputs::Files* JobInputs::CopyOf(std::string_view uri) const {
  const auto found = files_by_role_.find(absl::StrCat("uri ", uri));
  return found == files_by_role_.end() ? nullptr : &found->second;
}

void JobInputs::KeepCopy(std::string_view uri, Files copy) {
  files_by_role_[absl::StrCat("uri ", uri)] = std::move(copy);
}

absl::StatusOr<JobInputs::Files> JobInputs::Find(std::string_view kind, std::string_view id,
                                                 const Lookup& lookup) {
  const std::string role = absl::StrCat(kind, " ", id);
  if (const auto found = files_by_role_.find(role); found != files_by_role_.end())
    return found->second;
  if (!lookup) {
    return absl::InternalError(
        absl::StrCat("the files of ", role, " are missing from the daemon's state folder"));
  }
  ASSIGN_OR_RETURN(Files files, lookup(id));
  return files_by_role_[role] = std::move(files);
}

}  // namespace ballast::server
