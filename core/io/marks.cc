#include "core/io/marks.h"

#include "arrow/type.h"
#include "arrow/util/key_value_metadata.h"

namespace ballast::io {
namespace {

constexpr char kKey[] = "ballast.holds";

const char* NameOf(Mark mark) {
  constexpr const char* kNames[] = {"dates", "categories", "index", "decimal commas"};
  return kNames[static_cast<int>(mark)];
}

}  // namespace

std::shared_ptr<arrow::Field> WithMark(const arrow::Field& field, Mark mark) {
  const auto metadata =
      field.metadata() ? field.metadata()->Copy() : arrow::key_value_metadata({}, {});
  metadata->Set(kKey, NameOf(mark)).ok();
  return field.WithMetadata(metadata);
}

bool HasMark(const arrow::Field& field, Mark mark) {
  return field.metadata() && field.metadata()->Get(kKey).ValueOr("") == NameOf(mark);
}

}  // namespace ballast::io
