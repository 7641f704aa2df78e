// The lists in a job's summary.

#pragma once

#include <cstdint>
#include <string_view>

#include "ballast/v1/data.pb.h"
#include "base/arithmetic.h"
#include "core/table/columns.h"
#include "server/convert/options.h"
#include "server/convert/wire_text.h"

namespace ballast::server {

inline constexpr int64_t kMaxListBytes = kMiB;

inline void AddColumn(std::string_view name, table::Role role,
                      google::protobuf::RepeatedPtrField<v1::Column>& columns) {
  v1::Column& column = *columns.Add();
  column.set_name(WireText(name));
  column.set_role(ToWire(role));
}

// Keeps a job within the 4 MiB that a client accepts, however wide its table.
template <typename Message>
void Shorten(google::protobuf::RepeatedPtrField<Message>& list, int64_t most = kMaxListBytes) {
  constexpr int kFramingBytes = 3;
  int64_t bytes = 0;
  int kept = 0;
  for (; kept < list.size(); ++kept) {
    bytes += list[kept].ByteSizeLong() + kFramingBytes;
    if (bytes > most) break;
  }
  list.DeleteSubrange(kept, list.size() - kept);
}

}  // namespace ballast::server
