#include "kernels/cuda/neighbors/block.h"

#include <algorithm>
#include <utility>

namespace ballast::kernels::cuda {
namespace {

// Some milliseconds of copying.
constexpr int64_t kBytesPerCheck = 64 * kMiB;

int64_t Stride(const Space& space) { return RoundUp(space.columns, PointsView::kQuad); }

int64_t RowBytes(const Space& space) {
  return Stride(space) * (space.precision == Precision::kFloat64 ? sizeof(double) : sizeof(float));
}

template <typename T>
void CopyRows(const Space& space, const Selection& selection, int64_t begin, int64_t end, T* out) {
  const int64_t stride = Stride(space);
  selection.ForEachRow(begin, end, [&](int64_t /*position*/, const auto* row) {
    std::fill(std::copy_n(row, space.columns, out), out + stride, T{0});
    out += stride;
  });
}

}  // namespace

int64_t Block::Bytes(const Space& space, BlockSize size) {
  const int64_t common = size.rows * (sizeof(int64_t) + space.code_columns * sizeof(int32_t));
  if (space.sparse) {
    return common + (size.rows + 1) * sizeof(int64_t) +
           size.stored_values * (sizeof(int32_t) + sizeof(double));
  }
  if (RowBytes(space) > Stream::kLargestItem) return NeighborOps::kTooLarge;
  return common + size.rows * RowBytes(space) +
         space.columns * (CeilDiv(size.rows, kTileRows) * sizeof(double2) + sizeof(double));
}

template <typename T>
absl::StatusOr<T*> Block::Allocate(int64_t count) {
  ASSIGN_OR_RETURN(DeviceArray<char> memory, stream_.Allocate<char>(count * sizeof(T)));
  return reinterpret_cast<T*>(memory_.emplace_back(std::move(memory)).get());
}

template <typename T>
absl::StatusOr<T*> Block::Copy(const std::vector<T>& items) {
  ASSIGN_OR_RETURN(T * memory, Allocate<T>(items.size()));
  RETURN_IF_ERROR(stream_.Upload(items.data(), items.size(), memory));
  return memory;
}

absl::StatusOr<std::unique_ptr<Block>> Block::Load(Stream& stream, const Space& space,
                                                   const Selection& selection,
                                                   const Progress& progress) {
  RETURN_IF_ERROR(stream.Select());
  std::unique_ptr<Block> block(new Block(stream, space));
  PointsView& view = block->view_;
  view.size = selection.size();
  view.code_columns = space.code_columns;
  view.code_penalty = space.code_penalty;
  ASSIGN_OR_RETURN(view.codes, block->Copy(selection.GatherCodes()));
  ASSIGN_OR_RETURN(int64_t* row_numbers, block->Allocate<int64_t>(view.size));
  view.row_numbers = row_numbers;
  const auto number = [&](int64_t begin, int64_t end, void* items) {
    for (int64_t i = begin; i < end; ++i) {
      static_cast<int64_t*>(items)[i - begin] = selection.RowNumber(i);
    }
  };
  RETURN_IF_ERROR(stream.UploadItems(view.size, sizeof(int64_t), number, row_numbers));
  RETURN_IF_ERROR(space.sparse ? block->LoadSparse(selection)
                               : block->LoadDense(selection, progress));
  RETURN_IF_ERROR(stream.Wait());
  return block;
}

absl::Status Block::LoadDense(const Selection& selection, const Progress& progress) {
  view_.columns = space_.columns;
  view_.stride = Stride(space_);
  view_.is_float64 = space_.precision == Precision::kFloat64;
  view_.widest_column = space_.widest_column;
  view_.scale = space_.scale;
  terms_per_pair_ = view_.stride;
  ASSIGN_OR_RETURN(view_.centre, Copy(space_.centre));

  ASSIGN_OR_RETURN(char* values, Allocate<char>(view_.size * RowBytes(space_)));
  view_.values = values;
  const int64_t row_bytes = RowBytes(space_);
  const int64_t rows_per_check =
      std::max<int64_t>(kBytesPerCheck / std::max<int64_t>(row_bytes, 1), 1);
  for (int64_t first = 0; first < view_.size; first += rows_per_check) {
    const auto gather = [&](int64_t begin, int64_t end, void* items) {
      if (view_.is_float64) {
        CopyRows(space_, selection, first + begin, first + end, static_cast<double*>(items));
      } else {
        CopyRows(space_, selection, first + begin, first + end, static_cast<float*>(items));
      }
    };
    RETURN_IF_ERROR(progress.Report(0));
    RETURN_IF_ERROR(stream_.UploadItems(std::min(rows_per_check, view_.size - first), row_bytes,
                                        gather, values + first * row_bytes));
  }

  ASSIGN_OR_RETURN(double2 * boxes, Allocate<double2>(space_.columns * view_.tiles()));
  view_.boxes = boxes;
  LaunchMeasureBoxes(stream_.get(), view_, boxes);
  return absl::OkStatus();
}

absl::Status Block::LoadSparse(const Selection& selection) {
  const SparseRows rows = selection.GatherSparse();
  terms_per_pair_ = 2.0 * rows.values.size() / view_.size;
  ASSIGN_OR_RETURN(view_.row_starts, Copy(rows.starts));
  ASSIGN_OR_RETURN(view_.value_columns, Copy(rows.columns));
  ASSIGN_OR_RETURN(view_.values, Copy(rows.values));
  return absl::OkStatus();
}

}  // namespace ballast::kernels::cuda
