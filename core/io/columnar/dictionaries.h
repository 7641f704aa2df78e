#pragma once

#include <map>
#include <memory>

#include "arrow/type_fwd.h"

#include "core/io/columnar/plain_types.h"

namespace ballast::io {

// For each dictionary column, the values of all its dictionaries as they first appear. A column is
// given up if they are too many, or if its dictionaries are ordered and disagree on the order.
class Dictionaries {
 public:
  void Meet(const arrow::RecordBatch& batch);
  // Adds those of a later part, which are numbered as that part stores them.
  void Merge(const Dictionaries& later, const PartColumns& part, int columns);

  // Null for the other columns. They keep no part of the input alive.
  arrow::ArrayVector Get(int columns) const;

 private:
  struct Union {
    void Add(const std::shared_ptr<arrow::Array>& more);

    bool ordered = false;
    bool given_up = false;
    std::shared_ptr<arrow::Array> values;
    std::weak_ptr<arrow::ArrayData> last;  // Batches mostly share one.
  };

  std::map<int, Union> by_column_;
};

}  // namespace ballast::io
