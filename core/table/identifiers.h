#pragma once

#include <string_view>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/table/rows.h"

namespace ballast::table {

// Whether the first or last word is id, uuid or guid, as in "customerID" or "id_client", or the
// name is one that tools give to a row number.
bool IsNamedLikeAnId(std::string_view name);

// The rule that AssignRoles states. Missing cells are ignored.
absl::StatusOr<bool> IsIdentifier(const Rows& rows, int column, ThreadPool& pool);

}  // namespace ballast::table
