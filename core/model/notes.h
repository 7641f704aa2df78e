#pragma once

#include <cstdint>
#include <map>

#include "arrow/type_fwd.h"

#include "core/runtime/runtime.h"
#include "core/table/encoding.h"

namespace ballast::model {

// Gathers what encoding has worked around, to warn of each kind once.
class EncodingNotes {
 public:
  void Add(const table::Encoding& encoding, const table::Features& features);
  void Warn(const arrow::Schema& schema, Runtime& runtime, bool has_medians = true) const;

 private:
  // Cells by column.
  std::map<int, int64_t> missing_;
  std::map<int, int64_t> unseen_;
};

}  // namespace ballast::model
