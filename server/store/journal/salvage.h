#pragma once

#include "absl/status/status.h"

#include "server/store/state_folder.h"

namespace ballast::server {

// Replaces a damaged or missing journal by one with every dataset and job whose records are all
// still sound. A copy of the old journal, and each stored file that the new one does not account
// for, go to a new folder under lost/. It deletes nothing, and may be repeated if it is
// interrupted.
absl::Status SalvageJournal(const StateFolder& folder);

}  // namespace ballast::server
