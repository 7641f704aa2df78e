#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace ballast::server {

// The callers that may list, stop and remove everybody's jobs and datasets. They may not read them.
struct Administrators {
  bool Include(std::string_view caller) const { return std::ranges::count(names, caller) > 0; }
  // Returns whether `caller` may manage the jobs and datasets of `owner`.
  bool MayManage(std::string_view caller, std::string_view owner) const {
    return caller == owner || Include(caller);
  }

  std::vector<std::string> names;
};

}  // namespace ballast::server
