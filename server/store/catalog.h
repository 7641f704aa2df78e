#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "google/protobuf/timestamp.pb.h"

namespace ballast::server {

// Returns sixteen random hexadecimal digits.
std::string NewId();

google::protobuf::Timestamp ToTimestamp(absl::Time time);
absl::Time FromTimestamp(const google::protobuf::Timestamp& timestamp);

// Returns the NotFound error for an id. `kind` says what it names, such as "job".
absl::Status NoSuch(std::string_view kind, std::string_view id);

// Returns the number of entries in a page for which a caller asked `requested`.
absl::StatusOr<int> PageSize(int requested);

// A map from ids to entries, which can be listed in pages while entries come and go. Not
// thread-safe.
template <typename Entry>
class Catalog {
 public:
  // Entries are numbered by their times, so that a page's token outlasts a restart.
  Entry& Add(const std::string& id, absl::Time created, Entry entry) {
    newest_ = std::max(newest_ + 1, absl::ToUnixMicros(created));
    auto& [own_id, added] = entries_[newest_];
    own_id = id;
    added = std::move(entry);
    numbers_.emplace(id, newest_);
    return added;
  }

  // Returns the entry, or null. The pointer is valid until that entry is removed.
  Entry* Find(std::string_view id) {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? nullptr : &entries_.at(found->second).second;
  }

  void ForEach(const std::function<void(const Entry&)>& visit) const {
    for (const auto& [number, named] : entries_) visit(named.second);
  }

  // Both hand back what they remove, so that the caller can destroy it outside its lock. `id` must
  // be present.
  Entry Remove(std::string_view id) {
    return std::move(entries_.extract(numbers_.extract(id).mapped()).mapped().second);
  }
  std::vector<Entry> RemoveIf(const std::function<bool(const Entry&)>& condition) {
    std::vector<Entry> removed;
    for (auto next = entries_.begin(); next != entries_.end();) {
      const auto& [id, entry] = (next++)->second;
      if (condition(entry)) removed.push_back(Remove(id));
    }
    return removed;
  }

  // Offers `take` a page of the entries that are `visible`, newest first, until it returns false
  // for one that belongs on the next page. Returns that page's token, which is empty after the
  // last.
  absl::StatusOr<std::string> List(int page_size, std::string_view token,
                                   const std::function<bool(const Entry&)>& visible,
                                   const std::function<bool(const Entry&)>& take) const {
    absl::StatusOr<int> room = PageSize(page_size);
    if (!room.ok()) return room.status();
    int64_t first = newest_;
    if (!token.empty() && !absl::SimpleAtoi(token, &first)) {
      return absl::InvalidArgumentError("page_token is not one that a listing returned");
    }
    for (auto next = entries_.lower_bound(first); next != entries_.end(); ++next) {
      if (!visible(next->second.second)) continue;
      if ((*room)-- == 0 || !take(next->second.second)) return std::to_string(next->first);
    }
    return "";
  }

 private:
  std::map<int64_t, std::pair<std::string, Entry>, std::greater<>> entries_;
  absl::flat_hash_map<std::string, int64_t> numbers_;
  int64_t newest_ = 0;
};

}  // namespace ballast::server
