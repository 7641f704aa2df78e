#include "core/io/columnar/dictionaries.h"

#include <algorithm>
#include <cstdint>

#include "arrow/array/array_dict.h"
#include "arrow/array/util.h"
#include "arrow/buffer.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "core/io/arrow_pointers.h"

namespace ballast::io {
namespace {

// An output looks each block up in the whole dictionary, which must be small beside a block.
constexpr int64_t kMaxValues = 65'536;

// `known` may be null.
arrow::Result<ArrayPointer> Unite(const ArrayPointer& known, const arrow::Array& more,
                                  bool ordered) {
  if (more.length() > kMaxValues) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const auto unifier, arrow::DictionaryUnifier::Make(more.type()));
  if (known) ARROW_RETURN_NOT_OK(unifier->Unify(*known));
  std::shared_ptr<arrow::Buffer> places;
  ARROW_RETURN_NOT_OK(unifier->Unify(more, &places));
  ArrayPointer all;
  ARROW_RETURN_NOT_OK(unifier->GetResultWithIndexType(arrow::int32(), &all));
  if (ordered && !std::ranges::is_sorted(places->span_as<int32_t>())) return nullptr;
  return all->length() <= kMaxValues ? all : nullptr;
}

}  // namespace

void Dictionaries::Union::Add(const ArrayPointer& more) {
  if (given_up || (values && values->Equals(more))) return;
  values = more ? Unite(values, *more, ordered).ValueOr(nullptr) : nullptr;
  given_up = values == nullptr;
}

void Dictionaries::Meet(const arrow::RecordBatch& batch) {
  for (int column = 0; column < batch.num_columns(); ++column) {
    const std::shared_ptr<arrow::ArrayData> data = batch.column_data(column);
    if (data->type->id() != arrow::Type::DICTIONARY) continue;
    Union& known = by_column_[column];
    if (known.last.lock() == data->dictionary) continue;
    known.last = data->dictionary;
    known.ordered = static_cast<const arrow::DictionaryType&>(*data->type).ordered();
    known.Add(arrow::MakeArray(data->dictionary));
  }
}

void Dictionaries::Merge(const Dictionaries& later, const PartColumns& part, int columns) {
  for (int column = 0; column < columns; ++column) {
    const auto found = later.by_column_.find(part.position(column).value_or(-1));
    if (found == later.by_column_.end()) continue;
    const Union& theirs = found->second;
    Union& known = by_column_[column];
    known.ordered |= theirs.ordered;
    known.Add(theirs.values);
  }
}

arrow::ArrayVector Dictionaries::Get(int columns) const {
  arrow::ArrayVector dictionaries(columns);
  for (const auto& [column, known] : by_column_) dictionaries[column] = known.values;
  return dictionaries;
}

}  // namespace ballast::io
