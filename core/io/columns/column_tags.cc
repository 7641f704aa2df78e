#include "core/io/columns/column_tags.h"

#include "arrow/type.h"
#include "arrow/util/key_value_metadata.h"

namespace ballast::io {
namespace {

constexpr char kKey[] = "ballast.holds";
constexpr char kPartialKey[] = "ballast.partial";

const char* NameOf(ColumnTag tag) {
  constexpr const char* kNames[] = {"dates", "categories", "index", "decimal commas", "label sets"};
  return kNames[static_cast<int>(tag)];
}

}  // namespace

std::shared_ptr<arrow::Field> WithTag(const arrow::Field& field, ColumnTag tag) {
  const auto metadata =
      field.metadata() ? field.metadata()->Copy() : arrow::key_value_metadata({}, {});
  metadata->Set(kKey, NameOf(tag)).ok();
  return field.WithMetadata(metadata);
}

bool HasTag(const arrow::Field& field, ColumnTag tag) {
  return field.metadata() && field.metadata()->Get(kKey).ValueOr("") == NameOf(tag);
}

std::shared_ptr<arrow::Field> AsPartial(const arrow::Field& field) {
  return field.WithMergedMetadata(arrow::key_value_metadata({kPartialKey}, {"true"}));
}

bool IsPartial(const arrow::Field& field) {
  return field.metadata() && field.metadata()->Contains(kPartialKey);
}

}  // namespace ballast::io
