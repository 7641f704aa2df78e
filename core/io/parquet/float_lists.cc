// Parquet gives each element, each null list and each empty list a place with two levels. The
// repetition level is 0 where a row starts, and the definition level says what the place holds. A
// row may go on in the next page.

#include "core/io/parquet/float_lists.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "arrow/array/array_nested.h"
#include "arrow/array/builder_nested.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/array/concatenate.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/parquet/decoding.h"

namespace ballast::io {
namespace {

// A window is the pages that are decoded together. Writers aim at pages of 1 MiB.
constexpr int64_t kWindowBytes = 32 * kMiB;
constexpr int64_t kWindowsPerBlockLimit = 16;
constexpr int64_t kLeastPagesPerWindow = 4;
constexpr int64_t kLevelsPerRead = 8192;

template <typename ArrowType, typename ParquetType>
class FloatListReader final : public arrow::RecordBatchReader {
 public:
  FloatListReader(const Input& input, const arrow::Field& field, const ColumnPages& pages,
                  int64_t batch_rows, int64_t window_bytes, ThreadPool& pool)
      : input_(input),
        type_(arrow::list(field.type()->field(0))),
        schema_(arrow::schema({field.WithType(type_)})),
        pages_(pages),
        batch_rows_(batch_rows),
        window_places_(window_bytes / sizeof(Value)),
        pool_(pool),
        value_level_(pages_.column().max_definition_level()),
        element_level_(value_level_ - pages_.column().schema_node()->is_optional()) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(BatchPointer* batch) override {
    arrow::ArrayVector pieces;
    int64_t rows = 0;
    while (rows < batch_rows_ && (unread_ || next_page_ < pages_.size())) {
      if (!unread_) {
        ARROW_ASSIGN_OR_RAISE(unread_, NextWindow());
      }
      const int64_t taken = std::min(batch_rows_ - rows, unread_->length());
      pieces.push_back(unread_->Slice(0, taken));
      unread_ = taken < unread_->length() ? unread_->Slice(taken) : nullptr;
      rows += taken;
    }
    *batch = nullptr;
    if (pieces.empty()) return arrow::Status::OK();
    if (pieces.size() > 1) {
      ARROW_ASSIGN_OR_RAISE(pieces[0], arrow::Concatenate(pieces, DecodeBudget::pool()));
    }
    *batch = arrow::RecordBatch::Make(schema_, rows, {pieces[0]});
    return arrow::Status::OK();
  }

 private:
  using Value = ParquetType::c_type;

  struct Places {
    std::span<Value> values() const { return value_bytes->mutable_span_as<Value>(); }
    std::span<int16_t> definitions() const { return definition_bytes->mutable_span_as<int16_t>(); }

    BufferPointer value_bytes = std::make_shared<arrow::MutableBuffer>(nullptr, 0);
    BufferPointer definition_bytes = value_bytes;
  };

  struct Rows {
    std::vector<int32_t> starts;
    bool has_gaps = false;  // This says whether some place holds no value.
  };

  // Decodes a page into the places from `first` on.
  absl::StatusOr<Rows> Decode(int64_t page, const Places& places, int64_t first) const {
    const auto reader =
        std::static_pointer_cast<parquet::TypedColumnReader<ParquetType>>(pages_.Open(page));
    Rows rows;
    std::vector<int16_t> repetitions(kLevelsPerRead);
    for (const int64_t end = first + pages_.levels(page); first < end;) {
      Value* values = &places.values()[first];
      int16_t* definitions = &places.definitions()[first];
      int64_t stored = 0;
      const int64_t count = reader->ReadBatch(std::min(kLevelsPerRead, end - first), definitions,
                                              repetitions.data(), values, &stored);
      if (count == 0 || stored != std::count(definitions, definitions + count, value_level_)) {
        return absl::InvalidArgumentError("a page has fewer values than its header states");
      }
      rows.has_gaps |= stored < count;
      for (int64_t place = count - 1; stored <= place; --place) {  // The values came without gaps.
        values[place] = definitions[place] == value_level_ ? values[--stored] : 0;
      }
      for (int64_t place = 0; place < count; ++place) {
        if (repetitions[place] == 0) rows.starts.push_back(first + place);
      }
      first += count;
    }
    return rows;
  }

  // Returns the rows that end in the next window, of which there may be none.
  arrow::Result<ArrayPointer> NextWindow() {
    const int64_t carried = open_row_.values().size();
    std::vector<int64_t> firsts = {carried};
    const int64_t first_page = next_page_;
    // A very long row makes the windows grow, so that it is not copied over and over.
    while (next_page_ < pages_.size() &&
           firsts.back() - carried < std::max(window_places_, carried)) {
      firsts.push_back(firsts.back() + pages_.levels(next_page_++));
    }
    Places places;
    ARROW_ASSIGN_OR_RAISE(places.value_bytes, Allocate<Value>(firsts.back()));
    ARROW_ASSIGN_OR_RAISE(places.definition_bytes, Allocate<int16_t>(firsts.back()));
    std::ranges::copy(open_row_.values(), places.values().begin());
    std::ranges::copy(open_row_.definitions(), places.definitions().begin());

    std::vector<Rows> of_pages(next_page_ - first_page);
    ARROW_RETURN_NOT_OK(ToArrow(pool_.ForEach(of_pages.size(), [&](int64_t i) -> absl::Status {
      ASSIGN_OR_RETURN(of_pages[i],
                       Decoding(input_, [&] { return Decode(first_page + i, places, firsts[i]); }));
      return absl::OkStatus();
    })));
    Rows rows{.has_gaps = std::ranges::count(open_row_.definitions(), value_level_) < carried};
    if (carried > 0) rows.starts.push_back(0);
    for (const Rows& more : of_pages) {
      rows.starts.insert(rows.starts.end(), more.starts.begin(), more.starts.end());
      rows.has_gaps |= more.has_gaps;
    }
    if (rows.starts.empty() || rows.starts[0] != 0) {
      return arrow::Status::Invalid("a column begins in the middle of a row");
    }
    if (next_page_ == pages_.size()) rows.starts.push_back(firsts.back());
    const int64_t end = rows.starts.back();
    open_row_ = {arrow::SliceMutableBuffer(places.value_bytes, end * sizeof(Value)),
                 arrow::SliceMutableBuffer(places.definition_bytes, end * sizeof(int16_t))};
    if (rows.has_gaps) return ListsWithGaps(places, rows.starts);
    const int64_t count = rows.starts.size() - 1;
    return std::make_shared<arrow::ListArray>(
        type_, count, arrow::Buffer::FromVector(std::move(rows.starts)),
        std::make_shared<arrow::NumericArray<ArrowType>>(end, places.value_bytes));
  }

  // `starts` also has the end of the last row.
  arrow::Result<ArrayPointer> ListsWithGaps(const Places& places,
                                            std::span<const int32_t> starts) const {
    const std::span<const Value> values = places.values();
    const std::span<const int16_t> definitions = places.definitions();
    const auto elements = std::make_shared<arrow::NumericBuilder<ArrowType>>(DecodeBudget::pool());
    arrow::ListBuilder lists(DecodeBudget::pool(), elements, type_);
    ARROW_RETURN_NOT_OK(elements->Reserve(starts.back()));
    for (size_t row = 0; row + 1 < starts.size(); ++row) {
      const int empty_level = element_level_ - 1;
      ARROW_RETURN_NOT_OK(lists.Append(/*is_valid=*/definitions[starts[row]] >= empty_level));
      for (int32_t place = starts[row]; place < starts[row + 1]; ++place) {
        if (definitions[place] == value_level_) {
          elements->UnsafeAppend(values[place]);
        } else if (definitions[place] == element_level_) {
          elements->UnsafeAppendNull();
        } else if (starts[row + 1] - starts[row] > 1) {
          return arrow::Status::Invalid("a list is empty or null, but also has elements");
        }
      }
    }
    return lists.Finish();
  }

  // The budget keeps the count within 32 bits.
  template <typename T>
  static arrow::Result<BufferPointer> Allocate(int64_t count) {
    return arrow::AllocateBuffer(count * sizeof(T), DecodeBudget::pool());
  }

  const Input& input_;
  const std::shared_ptr<arrow::DataType> type_;
  const std::shared_ptr<arrow::Schema> schema_;
  const ColumnPages pages_;
  const int64_t batch_rows_;
  const int64_t window_places_;
  ThreadPool& pool_;
  // The definition levels of a value, and of any element of a list, which may be null.
  const int16_t value_level_;
  const int16_t element_level_;
  int64_t next_page_ = 0;
  ArrayPointer unread_;  // These rows of the last window are still to be returned.
  Places open_row_;      // That window's last row may go on in the next.
};

}  // namespace

bool IsFloatList(const arrow::DataType& type) {
  if (!arrow::is_list(type.id())) return false;
  const arrow::Type::type element = type.field(0)->type()->id();
  return element == arrow::Type::FLOAT || element == arrow::Type::DOUBLE;
}

std::unique_ptr<arrow::RecordBatchReader> ReadFloatLists(const Input& input,
                                                         const arrow::Field& field,
                                                         const ColumnPages& pages,
                                                         int64_t batch_rows, ThreadPool& pool) {
  const int64_t window_bytes = std::min(kWindowBytes, input.block_limit() / kWindowsPerBlockLimit);
  if (pages.HasLargeDictionary()) return nullptr;
  const int width = field.type()->field(0)->type()->byte_width();
  for (int64_t page = 0; page < pages.size(); ++page) {
    if (pages.levels(page) * width > window_bytes / kLeastPagesPerWindow) return nullptr;
  }
  if (pages.column().physical_type() == parquet::Type::FLOAT) {
    return std::make_unique<FloatListReader<arrow::FloatType, parquet::FloatType>>(
        input, field, pages, batch_rows, window_bytes, pool);
  }
  return std::make_unique<FloatListReader<arrow::DoubleType, parquet::DoubleType>>(
      input, field, pages, batch_rows, window_bytes, pool);
}

}  // namespace ballast::io
