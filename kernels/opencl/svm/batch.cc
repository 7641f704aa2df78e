#include "kernels/opencl/svm/batch.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"

namespace ballast::kernels::opencl::svm {
namespace {

constexpr int64_t kLeastLayersPerSlice = 4;

int64_t SetPitch(Layout layout, int64_t largest_problem) {
  return RoundUp(std::min<int64_t>(largest_problem, SetCapacity(layout)), kTile);
}

// For each problem, work-groups with `items` in all.
Grid ForProblems(int64_t problems, int64_t items, int64_t group_size = kGroup) {
  return {.groups = {CeilDiv(items, group_size), problems}, .group_size = {group_size, 1}};
}

class Batch final : public DualBatch {
 public:
  Batch(Queue& queue, const DeviceRows& matrix, const DualProblems& problems)
      : queue_(queue),
        matrix_(matrix),
        format_(FormatOf(queue)),
        given_(problems),
        largest_(problems.largest()),
        capacity_(SetCapacity(matrix.layout)),
        set_pitch_(SetPitch(matrix.layout, largest_)),
        slices_(std::bit_floor<uint64_t>(
            std::clamp<int64_t>(largest_ / capacity_ / kLeastLayersPerSlice, 1, kMostSlices))),
        layers_(CeilDiv(largest_, int64_t{slices_} * capacity_)) {}

  absl::Status Start() {
    ASSIGN_OR_RETURN(const Kernel start, MakeKernel(queue_, matrix_.layout, "start"));
    ASSIGN_OR_RETURN(align_, MakeKernel(queue_, matrix_.layout, "align"));
    ASSIGN_OR_RETURN(find_candidates_, MakeKernel(queue_, matrix_.layout, "find_candidates"));
    ASSIGN_OR_RETURN(choose_, MakeKernel(queue_, matrix_.layout, "choose"));
    ASSIGN_OR_RETURN(compute_, MakeKernel(queue_, matrix_.layout, "compute_set_kernels"));
    ASSIGN_OR_RETURN(solve_, MakeKernel(queue_, matrix_.layout, "solve"));
    ASSIGN_OR_RETURN(update_, MakeKernel(queue_, matrix_.layout, "update"));

    const int64_t count = given_.count();
    const int64_t variables = given_.variables.size();
    ASSIGN_OR_RETURN(variables_, CopyWide<DualVariable>(queue_, given_.variables));
    ASSIGN_OR_RETURN(rows_, queue_.Allocate<int32_t>(variables));
    ASSIGN_OR_RETURN(coefficients_, queue_.Allocate<double>(variables));
    ASSIGN_OR_RETURN(gradients_, queue_.Allocate<double>(variables));
    ASSIGN_OR_RETURN(eligible_, queue_.Allocate<uint8_t>(variables));
    ASSIGN_OR_RETURN(problems_, queue_.Allocate<char>(count * ProblemBytes(matrix_.layout)));
    ASSIGN_OR_RETURN(set_kernels_, queue_.Allocate<char>(count * set_pitch_ * set_pitch_ *
                                                         RealBytes(matrix_.layout)));
    ASSIGN_OR_RETURN(active_, queue_.Allocate<int32_t>(count));
    ASSIGN_OR_RETURN(found_, queue_.Allocate<DualState>(count));
    ASSIGN_OR_RETURN(const DeviceBuffer specs, CopyWide<DualProblem>(queue_, given_.list));
    RETURN_IF_ERROR(UploadWide<double>(queue_, given_.coefficients, coefficients_));
    RETURN_IF_ERROR(UploadWide<double>(queue_, given_.gradients, gradients_));
    const int32_t from_zero = given_.coefficients.empty();
    return queue_.Launch(start, ForProblems(count, largest_), specs, problems_, variables_, rows_,
                         coefficients_, gradients_, eligible_, from_zero);
  }

  absl::Status Round(std::span<const int32_t> problems, double tolerance,
                     std::span<DualState> found, const Progress& /*stop*/) override {
    const int64_t count = problems.size();
    if (!std::ranges::equal(problems, listed_)) {
      listed_.assign(problems.begin(), problems.end());
      RETURN_IF_ERROR(queue_.Upload(problems.data(), count, active_));
    }
    if (given_.two_sided()) {
      RETURN_IF_ERROR(queue_.Launch(align_, ForProblems(count, kGroup), problems_, active_,
                                    gradients_, eligible_));
    }
    RETURN_IF_ERROR(queue_.Launch(find_candidates_,
                                  ForProblems(count, int64_t{slices_} * capacity_), problems_,
                                  active_, gradients_, eligible_, slices_, layers_));
    RETURN_IF_ERROR(queue_.Launch(choose_, ForProblems(count, kGroup), problems_, active_,
                                  variables_, rows_, coefficients_, gradients_,
                                  format_.Encode(tolerance), found_));
    RETURN_IF_ERROR(queue_.DownloadWhile(found_, found, [&] { return SolveAndUpdate(count); }));
    for (DualState& state : found) {
      state.gap = format_.Decode(state.gap);
      state.shift = format_.Decode(state.shift);
    }
    return absl::OkStatus();
  }

  absl::Status Read(std::span<double> coefficients, std::span<double> gradients) override {
    RETURN_IF_ERROR(DownloadWide(queue_, coefficients_, coefficients));
    // A pair holds a bound only roughly, and a coefficient that has reached it must equal it.
    for (size_t v = 0; format_.pairs() && v < coefficients.size(); ++v) {
      for (const double bound : {given_.variables[v].lower, given_.variables[v].upper}) {
        const double held = format_.Decode(format_.Encode(bound));
        if (bound != 0 && coefficients[v] / held >= 1) coefficients[v] = bound;
      }
    }
    return DownloadWide(queue_, gradients_, gradients);
  }

 private:
  absl::Status SolveAndUpdate(int64_t count) {
    const int64_t tiles = set_pitch_ / kTile;
    const int64_t group = SolveGroup(matrix_.layout);
    RETURN_IF_ERROR(matrix_.Launch(queue_, compute_, tiles * tiles, count, problems_, active_,
                                   set_kernels_, set_pitch_));
    RETURN_IF_ERROR(queue_.Launch(solve_, ForProblems(count, group, group), problems_, active_,
                                  variables_, coefficients_, gradients_, eligible_, set_kernels_,
                                  set_pitch_));
    return matrix_.Launch(queue_, update_, CeilDiv(largest_, kTile), count, problems_, active_,
                          rows_, gradients_);
  }

  Queue& queue_;
  const DeviceRows& matrix_;
  const WideFormat format_;
  const DualProblems& given_;
  const int64_t largest_;
  const int32_t capacity_;  // Of a working set.
  const int32_t set_pitch_;
  const int32_t slices_;
  const int32_t layers_;  // In a slice.
  Kernel align_, find_candidates_, choose_, compute_, solve_, update_;
  DeviceBuffer variables_, rows_, coefficients_, gradients_, eligible_;  // For each variable.
  DeviceBuffer problems_, set_kernels_, active_, found_;                 // For each problem.
  std::vector<int32_t> listed_;                                          // What active_ holds.
};

}  // namespace

SvmFootprint BatchFootprint(const Queue& queue, Layout layout, int64_t largest_problem) {
  const int64_t fixed =
      ProblemBytes(layout) + sizeof(DualProblem) + sizeof(DualState) + sizeof(int32_t);
  // Overstated, so that a batch within the budget has no buffer beyond the device's largest.
  const int64_t factor = CeilDiv(queue.budget(), queue.largest_buffer());
  const int64_t pitch = SetPitch(layout, largest_problem);
  return {.per_problem = fixed + factor * pitch * pitch * RealBytes(layout),
          .per_variable = sizeof(DualVariable) + sizeof(int32_t) + 2 * sizeof(double) + 1};
}

absl::StatusOr<std::unique_ptr<DualBatch>> StartBatch(Queue& queue, const DeviceRows& rows,
                                                      const DualProblems& problems) {
  auto batch = std::make_unique<Batch>(queue, rows, problems);
  RETURN_IF_ERROR(batch->Start());
  return batch;
}

}  // namespace ballast::kernels::opencl::svm
