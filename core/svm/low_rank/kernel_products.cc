#include "core/svm/low_rank/kernel_products.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/solver.h"
#include "core/svm/work_limit.h"

namespace ballast::svm {
namespace {

using kernels::Expansion;
using kernels::SvmRows;

constexpr int64_t kLeastPieceRows = 1024;
constexpr int64_t kMostPieceRows = 4 * kMiB;
// A transposed product is summed in groups of rows, so that a few centres still fill the device.
constexpr int64_t kMostGroups = 32;
constexpr int64_t kLeastGroupRows = 4096;

// Returns the most that Evaluate takes for a piece.
int64_t SumBytes(int64_t rows, int64_t centres) {
  const int64_t groups = std::min(CeilDiv(rows, kLeastGroupRows), kMostGroups);
  return (rows + centres) * int64_t{sizeof(int32_t)} +
         (rows + groups * centres) * int64_t{sizeof(double)};
}

int64_t Bytes(kernels::Context& context, const SvmRows& rows, kernels::Precision precision,
              int64_t piece_rows, int64_t centres) {
  return context.svm().Footprint(rows, precision, 0).rows + SumBytes(piece_rows, centres);
}

std::vector<int32_t> Numbers(int32_t first, int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace

KernelProducts::KernelProducts(kernels::Context& context, const SvmRows& all,
                               const kernels::MatrixView& matrix,
                               const kernels::KernelFunction& kernel, kernels::Precision precision,
                               std::span<const int32_t> centres, int64_t budget,
                               const Progress& stop)
    : context_(context),
      all_(all),
      matrix_(matrix),
      kernel_(kernel),
      precision_(precision),
      centres_(centres),
      centre_rows_(matrix, centres),
      budget_(budget),
      stop_(stop),
      launch_values_(KernelValuesAtOnce(context.device(), all, precision)),
      piece_rows_(
          std::clamp<double>(KernelValuesAtOnce(context.device(), all, precision) / centres.size(),
                             kLeastPieceRows, kMostPieceRows)) {
  piece_rows_ = std::min(piece_rows_, all.rows());
  all_fit_ = Bytes(context, all, precision, piece_rows_, centres.size()) <= budget;
}

int64_t KernelProducts::LeastBytes(kernels::Context& context, const kernels::MatrixView& matrix,
                                   kernels::KernelKind kind, kernels::Precision precision,
                                   std::span<const int32_t> centres) {
  const SingleMatrix centre_rows(matrix, centres);
  const std::array parts = {centre_rows.view(),
                            matrix.Slice(0, std::min(matrix.rows, kLeastPieceRows))};
  return Bytes(context, SvmRows(parts, kind, context.pool()), precision, kLeastPieceRows,
               centres.size());
}

template <typename Use>
absl::Status KernelProducts::ForEachPiece(std::span<const int32_t> rows, const Use& use) {
  if (all_fit_ && !resident_) {
    ASSIGN_OR_RETURN(resident_, context_.svm().Load(all_, precision_));
  }
  const int64_t count = centres_.size();
  for (size_t first = 0; first < rows.size();) {
    RETURN_IF_ERROR(stop_.Report(0));
    const auto piece = rows.subspan(first, std::min<size_t>(piece_rows_, rows.size() - first));
    if (all_fit_) {
      RETURN_IF_ERROR(use(*resident_, centres_, piece, first));
    } else {
      const SingleMatrix piece_rows(matrix_, piece);
      const SvmRows both(std::array{centre_rows_.view(), piece_rows.view()}, kernel_.kind,
                         context_.pool());
      const int64_t bytes = Bytes(context_, both, precision_, piece.size(), count);
      if (bytes > budget_) {
        if (piece.size() == 1) {
          return CheckBudget(context_, "training", context_.memory_budget() + bytes - budget_);
        }
        piece_rows_ = piece.size() / 2;
        continue;
      }
      ASSIGN_OR_RETURN(const auto resident, context_.svm().Load(both, precision_));
      RETURN_IF_ERROR(use(*resident, Numbers(0, count), Numbers(count, piece.size()), first));
    }
    first += piece.size();
  }
  return absl::OkStatus();
}

absl::Status KernelProducts::Multiply(std::span<const int32_t> rows,
                                      std::span<const double> weights, std::span<double> products) {
  return ForEachPiece(rows, [&](kernels::ResidentRows& resident, std::span<const int32_t> centres,
                                std::span<const int32_t> piece, int64_t first) {
    const Expansion::Group group = {.kernel = kernel_,
                                    .terms = {0, static_cast<int32_t>(centres.size())},
                                    .targets = {0, static_cast<int32_t>(piece.size())}};
    return EvaluateInLaunches(
        resident, {.groups = {&group, 1}, .terms = centres, .targets = piece, .weights = weights},
        products.subspan(first, piece.size()), stop_, launch_values_);
  });
}

absl::Status KernelProducts::MultiplyTransposed(std::span<const int32_t> rows,
                                                std::span<const double> coefficients,
                                                std::span<double> sum) {
  std::ranges::fill(sum, 0);
  return ForEachPiece(rows, [&](kernels::ResidentRows& resident, std::span<const int32_t> centres,
                                std::span<const int32_t> piece, int64_t first) {
    const int64_t each = std::max(CeilDiv(piece.size(), kMostGroups), kLeastGroupRows);
    std::vector<Expansion::Group> groups;
    for (int64_t begin = 0; begin < piece.size(); begin += each) {
      const int32_t size = std::min<int64_t>(each, piece.size() - begin);
      groups.push_back({kernel_, {begin, size}, {0, static_cast<int32_t>(centres.size())}});
    }
    Buffer<double> sums(groups.size() * sum.size());
    RETURN_IF_ERROR(EvaluateInLaunches(resident,
                                       {.groups = groups,
                                        .terms = piece,
                                        .targets = centres,
                                        .weights = coefficients.subspan(first, piece.size())},
                                       sums, stop_, launch_values_));
    for (size_t g = 0; g < groups.size(); ++g) {
      for (size_t c = 0; c < sum.size(); ++c) sum[c] += sums[g * sum.size() + c];
    }
    return absl::OkStatus();
  });
}

}  // namespace ballast::svm
