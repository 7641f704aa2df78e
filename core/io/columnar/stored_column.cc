#include "core/io/columnar/stored_column.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "arrow/array/array_dict.h"
#include "arrow/array/concatenate.h"
#include "arrow/array/util.h"
#include "arrow/compute/api_vector.h"
#include "arrow/compute/cast.h"
#include "arrow/datum.h"
#include "arrow/extension_type.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/plain_types.h"
#include "core/io/reader.h"

namespace ballast::io {

namespace {

// A union of dictionaries may outgrow the type of their indices.
std::shared_ptr<arrow::DataType> WithRoom(const std::shared_ptr<arrow::DataType>& stored,
                                          const arrow::Array& values) {
  const auto& type = static_cast<const arrow::DictionaryType&>(*stored);
  const int bits = type.index_type()->bit_width() - arrow::is_signed_integer(*type.index_type());
  if (std::bit_width<uint64_t>(std::max<int64_t>(values.length() - 1, 0)) <= bits) return stored;
  return arrow::dictionary(arrow::int32(), type.value_type(), type.ordered());
}

}  // namespace

StoredColumn::StoredColumn(const SinkOptions& options, int column)
    : type_(options.schema->field(column)->type()) {
  if (!options.source) return;
  const TableInfo& info = options.source->info();
  if (!info.stored_schema || column >= info.stored_schema->num_fields()) return;
  const auto& stored = info.stored_schema->field(column)->type();
  if (stored->Equals(*type_) || !PlainType(stored)->Equals(*type_)) return;
  if (stored->id() == arrow::Type::DICTIONARY && !info.dictionaries.empty()) {
    dictionary_ = info.dictionaries[column];
  }
  if (!dictionary_ && Contains(*stored, arrow::Type::DICTIONARY)) return;

  // Returns whether Arrow can make the conversion shows without any rows.
  const auto plain = std::exchange(type_, dictionary_ ? WithRoom(stored, *dictionary_) : stored);
  const arrow::Result<ArrayPointer> empty = arrow::MakeEmptyArray(plain);
  if (empty.ok() && Restore(*empty).ok()) return;
  type_ = plain;
  dictionary_ = nullptr;
}

absl::StatusOr<ArrayPointer> StoredColumn::Restore(const ArrayPointer& plain) const {
  if (plain->type()->Equals(*type_)) return plain;
  if (dictionary_) return LookUp(plain);
  const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type_.get());
  ASSIGN_OR_RETURN(
      const ArrayPointer storage,
      FromArrow(arrow::compute::Cast(*plain, extension ? extension->storage_type() : type_)));
  return extension ? arrow::ExtensionType::WrapArray(type_, storage) : storage;
}

// Values are numbered as they first appear, so with the dictionary in front they get its numbers.
absl::StatusOr<ArrayPointer> StoredColumn::LookUp(const ArrayPointer& plain) const {
  ASSIGN_OR_RETURN(const ArrayPointer both, FromArrow(arrow::Concatenate({dictionary_, plain})));
  ASSIGN_OR_RETURN(const arrow::Datum datum, FromArrow(arrow::compute::DictionaryEncode(both)));
  const arrow::DictionaryArray encoded(datum.array());
  if (encoded.dictionary()->length() != dictionary_->length()) {
    return absl::InternalError("a column has other values than its dictionary");
  }
  const auto& index_type = static_cast<const arrow::DictionaryType&>(*type_).index_type();
  ASSIGN_OR_RETURN(const ArrayPointer indices,
                   FromArrow(arrow::compute::Cast(*encoded.indices()->Slice(dictionary_->length()),
                                                  index_type)));
  return std::make_shared<arrow::DictionaryArray>(type_, indices, dictionary_);
}

}  // namespace ballast::io
