#include "core/resample/neighbors/spread_search.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <mutex>

#include "base/status_macros.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/runtime/memory.h"
#include "core/runtime/spread.h"
#include "core/svm/resource_estimate.h"

namespace ballast::resample {
namespace {

using kernels::NeighborTable;
using kernels::Points;
using kernels::SearchOptions;

// A GPU filters pairs in half precision, about this many times as fast as it sums kernel values.
constexpr double kGpuSpeedup = 4;
// Each piece orders all the references on the host, and sends them to its device.
constexpr double kSetupSecondsPerRow = 1e-7;
constexpr double kSetupSecondsPerByte = 2e-10;
constexpr int64_t kOrderingBytesPerRow = 48;
constexpr int64_t kBytesPerNeighbor = sizeof(int64_t) + sizeof(double);
// On one device, a self-join can compare each pair once for both of its points. Its pieces cannot,
// so two devices would gain nothing.
constexpr int kLeastDevicesForSelfJoin = 3;

DivisibleWork Measure(const kernels::DeviceInfo& device, const Points& queries,
                      const Points& references, int k) {
  if (queries.size() == 0 || references.size() == 0) return {};
  const double width =
      1.0 * references.values.stored_values() / references.size() + references.code_columns;
  const DeviceDemand demand = SearchDemand(1.0 * queries.size() * references.size(), 0, width, k);
  const int64_t bytes = MatrixBytes(references.values);
  // A piece has at most half of the queries. Only sparse rows are copied on their way to a device.
  return {.items = queries.size(),
          .seconds = svm::ExpectedSeconds(device, demand) / (device.is_gpu ? kGpuSpeedup : 1),
          .setup_seconds = references.size() * kSetupSecondsPerRow + bytes * kSetupSecondsPerByte,
          .host_bytes = queries.size() / 2 * (k * kBytesPerNeighbor + kOrderingBytesPerRow) +
                        references.size() * kOrderingBytesPerRow +
                        (references.values.sparse() ? 2 * bytes + MatrixBytes(queries.values) : 0)};
}

Points Slice(const Points& points, int64_t begin, int64_t end) {
  Points slice = points;
  slice.values = points.values.Slice(begin, end);
  slice.codes += begin * points.code_columns;
  slice.first_row += begin;
  if (!points.row_numbers.empty())
    slice.row_numbers = points.row_numbers.subspan(begin, end - begin);
  return slice;
}

// A piece is merged into a copy of its part of the table, so that it can be done again after a
// fault. `whole` does the search if it is not divided.
absl::Status SpreadQueries(kernels::Context& context, const DivisibleWork& work,
                           const Points& queries, const Points& references,
                           const SearchOptions& options, NeighborTable& table,
                           const std::function<absl::Status()>& whole) {
  const bool is_new = table.rows.empty();
  const int64_t k = options.k;
  std::once_flag sized;
  return Spread(context, work, options.progress, [&](kernels::Context& device) -> PieceWorker {
    return [&](const Piece& piece, const Progress& progress) -> absl::Status {
      if (piece.count == 1) return whole();
      const int64_t begin = piece.Begin(queries.size());
      const int64_t end = piece.End(queries.size());
      NeighborTable part = {.k = options.k};
      if (!is_new) {
        part.rows.assign(table.rows.begin() + begin * k, table.rows.begin() + end * k);
        part.distances.assign(table.distances.begin() + begin * k,
                              table.distances.begin() + end * k);
      }
      SearchOptions own = options;
      own.progress = progress;
      RETURN_IF_ERROR(
          kernels::MergeNeighbors(device, Slice(queries, begin, end), references, own, part));
      std::call_once(sized, [&] {
        if (!is_new) return;
        table.k = options.k;
        table.rows.resize(queries.size() * k);
        table.distances.resize(queries.size() * k);
      });
      std::ranges::copy(part.rows, table.rows.begin() + begin * k);
      std::ranges::copy(part.distances, table.distances.begin() + begin * k);
      return absl::OkStatus();
    };
  });
}

}  // namespace

absl::StatusOr<NeighborTable> SpreadFindNeighbors(kernels::Context& context, const Points& points,
                                                  const SearchOptions& options) {
  DivisibleWork work = Measure(context.device(), points, points, options.k);
  work.least_devices = kLeastDevicesForSelfJoin;
  NeighborTable table;
  const auto whole = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(table, kernels::FindNeighbors(context, points, options));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(SpreadQueries(context, work, points, points, options, table, whole));
  return table;
}

absl::Status SpreadMergeNeighbors(kernels::Context& context, const Points& queries,
                                  const Points& references, const SearchOptions& options,
                                  NeighborTable& table) {
  const auto whole = [&] {
    return kernels::MergeNeighbors(context, queries, references, options, table);
  };
  return SpreadQueries(context, Measure(context.device(), queries, references, options.k), queries,
                       references, options, table, whole);
}

}  // namespace ballast::resample
