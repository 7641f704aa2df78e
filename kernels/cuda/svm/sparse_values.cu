// Kernel values of sparse rows, in float64.
//
// A block puts up to 32 right rows into a panel in shared memory: a hash table from each column
// that they use to their values in it. A warp then takes one left row at a time. Its lanes look up
// 32 of that row's columns at once, and for each one found, lane i adds the product for right row
// i. So the work follows the columns that rows have in common. Products are added by ascending
// column, whatever else the panel holds. RBF distances are expanded, as kernels/svm/rows.h allows.

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/launch.h"
#include "kernels/cuda/svm/tile.cuh"
#include "kernels/svm/rows.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarp;
constexpr int kSlotBits = 12;
constexpr int kSlots = 1 << kSlotBits;
// With these, a panel fits the 64 KiB of the smallest GPU.
constexpr int kMostValues = 2816;
constexpr int32_t kNoColumn = -1;
// The right rows of a block that computes part of a set's kernel matrix.
constexpr int kBlockRight = 4 * kWarp;

// One row in each lane.
struct LaneRow {
  static __device__ LaneRow Load(const DeviceRows& rows, int32_t row) {
    const int64_t start = __ldg(rows.starts + row);
    return {row, static_cast<int32_t>(__ldg(rows.starts + row + 1) - start), start,
            __ldg(rows.norms + row)};
  }
  __device__ LaneRow Of(int lane) const {
    return {FromLane(row, lane), FromLane(size, lane), FromLane(start, lane), FromLane(norm, lane)};
  }

  int32_t row;
  int32_t size;
  int64_t start;
  double norm;
};

struct Table {
  int32_t columns[kSlots];
  uint32_t users[kSlots];   // A bit for each right row that has the column.
  uint16_t firsts[kSlots];  // Where their values start.
  double values[kMostValues];
};

__device__ __noinline__ double Merge(const DeviceRows& rows, int32_t left, int32_t right,
                                     bool distance) {
  return MergeRows(rows.starts, rows.value_columns, static_cast<const double*>(rows.values), left,
                   right, distance);
}

class Panel {
 public:
  // Takes as many as fit of the first `offered` lanes' rows, and at least one. Every thread of the
  // block calls it, and all warps with the same rows.
  __device__ Panel(const DeviceRows& rows, int32_t right, int offered, Table& table)
      : rows_(rows), table_(table), right_(LaneRow::Load(rows, right)) {
    const int through = SumThroughLane(min(right_.size, kMostValues + 1));
    size_ = __popc(__ballot_sync(kAllLanes, Lane() < offered && through <= kMostValues));
    if (size_ > 0) Fill();
  }

  __device__ int size() const { return max(size_, 1); }

  // The kernel value of `left`, which is the same in all lanes, against this lane's right row. It
  // means nothing beyond the panel's size.
  __device__ double Value(const KernelFunction& kernel, const LaneRow& left) const {
    const bool distance = kernel.kind == KernelKind::kRbf;
    // A row that is too long for the table is merged instead.
    bool merge = size_ == 0;
    double product = merge ? 0 : Dot(left);
    if (distance) {
      const double norms = left.norm + right_.norm;
      product = fma(-2.0, product, norms);
      merge |= MayCancel(kernel.gamma, left.norm) && HasCancelled(product, norms);
    }
    if (merge && Lane() < size()) product = Merge(rows_, left.row, right_.row, distance);
    return KernelValue(kernel, product);
  }

 private:
  static __device__ int FirstSlot(int32_t column) {
    return static_cast<uint32_t>(column) * 0x9E3779B1u >> (32 - kSlotBits);
  }

  // The column's slot, or else an empty one.
  __device__ int Find(int32_t column) const {
    int slot = FirstSlot(column);
    while (table_.columns[slot] != column && table_.columns[slot] != kNoColumn) {
      slot = (slot + 1) % kSlots;
    }
    return slot;
  }

  // Calls `function(member, at)` for each value of the right rows, on some thread.
  template <typename Function>
  __device__ void ForEachValue(const Function& function) const {
    for (int member = Warp(); member < size_; member += kWarps) {
      const LaneRow row = right_.Of(member);
      for (int i = Lane(); i < row.size; i += kWarp) function(member, row.start + i);
    }
  }

  __device__ void Fill() {
    __syncthreads();  // The last panel may still be in use.
    for (int slot = threadIdx.x; slot < kSlots; slot += kThreads) {
      table_.columns[slot] = kNoColumn;
      table_.users[slot] = 0;
    }
    __syncthreads();
    ForEachValue([&](int member, int64_t at) {
      const int32_t column = __ldg(rows_.value_columns + at);
      int slot = FirstSlot(column);
      for (;; slot = (slot + 1) % kSlots) {
        const int32_t held = atomicCAS(table_.columns + slot, kNoColumn, column);
        if (held == kNoColumn || held == column) break;
      }
      atomicOr(table_.users + slot, 1u << member);
    });
    __syncthreads();
    int count = 0;
    for (int slot = threadIdx.x; slot < kSlots; slot += kThreads)
      count += __popc(table_.users[slot]);
    int first = BlockPrefix(count).before;
    for (int slot = threadIdx.x; slot < kSlots; slot += kThreads) {
      table_.firsts[slot] = first;
      first += __popc(table_.users[slot]);
    }
    __syncthreads();
    ForEachValue([&](int member, int64_t at) {
      const int slot = Find(__ldg(rows_.value_columns + at));
      const int earlier = __popc(table_.users[slot] & ((1u << member) - 1));
      table_.values[table_.firsts[slot] + earlier] = Stored(at);
    });
    __syncthreads();
  }

  __device__ double Stored(int64_t at) const {
    return __ldg(static_cast<const double*>(rows_.values) + at);
  }

  __device__ double Dot(const LaneRow& left) const {
    const uint32_t own = 1u << Lane();
    double sum = 0;
    for (int i = Lane(); i - Lane() < left.size; i += kWarp) {
      const int64_t at = left.start + min(i, left.size - 1);
      const double value = Stored(at);
      const int slot = Find(__ldg(rows_.value_columns + at));
      const uint32_t users = i < left.size ? table_.users[slot] : 0;
      const int first = table_.firsts[slot];
      for (uint32_t found = __ballot_sync(kAllLanes, users != 0); found != 0; found &= found - 1) {
        const int lane = __ffs(found) - 1;
        const uint32_t its_users = FromLane(users, lane);
        const int place = FromLane(first, lane) + __popc(its_users & (own - 1));
        const double factor = FromLane(value, lane);
        if ((its_users & own) != 0) sum = fma(factor, table_.values[place], sum);
      }
    }
    return sum;
  }

  const DeviceRows& rows_;
  Table& table_;
  const LaneRow right_;
  int size_;  // 0 for one row that is too long.
};

// In the order of Panel::Dot, so that equal rows are at a distance of exactly 0.
__global__ void NormKernel(DeviceRows rows, int64_t begin, int64_t end) {
  const int64_t row = begin + int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (row >= end) return;
  const double* values = static_cast<const double*>(rows.values);
  double sum = 0;
  for (int64_t at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
    sum = fma(values[at], values[at], sum);
  }
  rows.norms[row] = sum;
}

// Each warp has `warp_rows` targets, whose sums its first lanes keep.
__global__ void __launch_bounds__(kThreads, 3)
    SumKernel(const __grid_constant__ DeviceRows rows, const SumTasks tasks, int warp_rows) {
  extern __shared__ Table table[];
  const SumTask& task = tasks[blockIdx.y];
  const int count = task.term_count;
  if (blockIdx.x * kWarps * warp_rows >= task.target_count) return;
  const int first = (blockIdx.x * kWarps + Warp()) * warp_rows;
  const int targets = min(warp_rows, task.target_count - first);
  const LaneRow left =
      LaneRow::Load(rows, task.targets[min(first + Lane(), task.target_count - 1)]);
  double sum = 0;
  for (int term = 0; term < count;) {
    const int own = min(term + Lane(), count - 1);
    const Panel panel(rows, task.terms[own], count - term, *table);
    const double weight = static_cast<const double*>(task.weights)[own];
    for (int target = 0; target < targets; ++target) {
      const double value = panel.Value(task.kernel, left.Of(target));
      const double part = SumOfLanes(Lane() < panel.size() ? weight * value : 0);
      if (Lane() == target) sum += part;
    }
    term += panel.size();
  }
  if (Lane() < targets) task.sums[first + Lane()] += sum;
}

// Rows are written to a whole number of tiles, the last member standing in for those that it lacks.
__global__ void __launch_bounds__(kThreads, 3)
    SetKernel(const __grid_constant__ DeviceRows rows, const DeviceBatch batch, int warp_rows) {
  extern __shared__ Table table[];
  const int index = batch.active[blockIdx.z];
  const DeviceProblem& problem = batch.problems[index];
  const int size = problem.set_size;
  if (blockIdx.y * kWarps * warp_rows >= size) return;
  const int first = (blockIdx.y * kWarps + Warp()) * warp_rows;
  const LaneRow left = LaneRow::Load(rows, problem.set_rows[min(first + Lane(), size - 1)]);
  const int64_t pitch = batch.set_pitch;
  double* values = static_cast<double*>(batch.set_kernels) + (index * pitch + first) * pitch;
  const int end = min((blockIdx.x + 1) * kBlockRight, (size + kTile - 1) / kTile * kTile);
  for (int right = blockIdx.x * kBlockRight; right < end;) {
    const Panel panel(rows, problem.set_rows[min(right + Lane(), size - 1)], end - right, *table);
    for (int i = 0; i < min(warp_rows, size - first); ++i) {
      const double value = panel.Value(problem.spec.kernel, left.Of(i));
      if (Lane() < panel.size()) values[i * pitch + right + Lane()] = value;
    }
    right += panel.size();
  }
}

// Many left rows share the cost of a panel, but few keep a GPU busy with little work.
int RowsPerWarp(const DeviceRows& rows, int64_t left_rows) {
  constexpr int kWarpsPerProcessor = 3 * kWarps;
  constexpr int kLeastRows = 4;
  return std::clamp<int64_t>(left_rows / (rows.processors * kWarpsPerProcessor), kLeastRows, kWarp);
}

}  // namespace

void FindSparseNorms(cudaStream_t stream, const DeviceRows& rows, int64_t first, int64_t count) {
  NormKernel<<<CeilDiv(count, kThreads), kThreads, 0, stream>>>(rows, first, first + count);
}

void AddSparseSums(cudaStream_t stream, const DeviceRows& rows, const SumTasks& tasks) {
  const int warp_rows = RowsPerWarp(rows, int64_t{tasks.count} * tasks.most_targets);
  const dim3 grid(CeilDiv(tasks.most_targets, kWarps * warp_rows), tasks.count);
  cudaFuncSetAttribute(SumKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Table));
  SumKernel<<<grid, kThreads, sizeof(Table), stream>>>(rows, tasks, warp_rows);
}

void ComputeSparseSetKernels(cudaStream_t stream, const DeviceRows& rows,
                             const DeviceBatch& batch) {
  const int64_t across = CeilDiv(batch.set_pitch, kBlockRight);
  const int warp_rows = RowsPerWarp(rows, across * batch.set_pitch * batch.active_count);
  const dim3 grid(across, CeilDiv(batch.set_pitch, kWarps * warp_rows), batch.active_count);
  cudaFuncSetAttribute(SetKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Table));
  SetKernel<<<grid, kThreads, sizeof(Table), stream>>>(rows, batch, warp_rows);
}

}  // namespace ballast::kernels::cuda::svm
