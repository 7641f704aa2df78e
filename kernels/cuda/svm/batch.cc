#include "kernels/cuda/svm/batch.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "kernels/cuda/svm/arrays.h"
#include "kernels/cuda/svm/round_stream.h"

namespace ballast::kernels::cuda::svm {
namespace {

// With the context's own stream, these fill the eight queues that CUDA opens to a GPU by default.
constexpr int kMostStreams = 7;

int64_t SetPitch(int64_t largest_problem) {
  return RoundUp(std::min<int64_t>(largest_problem, kSetCapacity), kTile);
}

int64_t SetKernelBytes(Layout layout, int64_t pitch) {
  return pitch * pitch * (UsesFloats(layout) ? sizeof(float) : sizeof(double));
}

class Batch final : public DualBatch {
 public:
  Batch(Stream& stream, const DeviceRows& rows) : stream_(stream), rows_(rows), arrays_(stream) {}
  ~Batch() override {
    if (started_ != nullptr) cudaEventDestroy(started_);
  }

  absl::Status Start(const DualProblems& problems) {
    RETURN_IF_ERROR(stream_.Select());
    const int count = problems.count();
    batch_.largest_problem = problems.largest();
    batch_.set_pitch = SetPitch(batch_.largest_problem);
    batch_.two_sided = problems.two_sided();
    const int64_t variables = problems.variables.size();
    ASSIGN_OR_RETURN(batch_.variables, arrays_.Copy(problems.variables));
    ASSIGN_OR_RETURN(batch_.rows, arrays_.Allocate<int32_t>(variables));
    ASSIGN_OR_RETURN(batch_.coefficients, arrays_.Allocate<double>(variables));
    ASSIGN_OR_RETURN(batch_.gradients, arrays_.Allocate<double>(variables));
    ASSIGN_OR_RETURN(batch_.eligible, arrays_.Allocate<uint8_t>(variables));
    ASSIGN_OR_RETURN(batch_.problems, arrays_.Allocate<DeviceProblem>(count));
    ASSIGN_OR_RETURN(batch_.updates, arrays_.Allocate<SumTask>(count));
    ASSIGN_OR_RETURN(
        batch_.set_kernels,
        arrays_.Allocate<char>(count * SetKernelBytes(rows_.layout, batch_.set_pitch)));
    ASSIGN_OR_RETURN(const DualProblem* specs, arrays_.Copy(problems.list));
    const int64_t given = problems.coefficients.size();
    RETURN_IF_ERROR(stream_.Upload(problems.coefficients.data(), given, batch_.coefficients));
    RETURN_IF_ERROR(stream_.Upload(problems.gradients.data(), given, batch_.gradients));
    StartProblems(stream_.get(), batch_, specs, count, /*from_zero=*/given == 0);
    return StartStreams(count);
  }

  absl::Status Round(std::span<const int32_t> problems, double tolerance,
                     std::span<DualState> found, const Progress& /*stop*/) override {
    RETURN_IF_ERROR(stream_.Select());
    const size_t streams = round_streams_.size();
    std::vector<std::vector<int32_t>> shares(streams);
    for (const int32_t problem : problems) shares[problem % streams].push_back(problem);
    for (size_t s = 0; s < streams; ++s) {
      if (shares[s].empty()) continue;
      const int others = problems.size() - shares[s].size();
      RETURN_IF_ERROR(round_streams_[s]->Queue(shares[s], others, tolerance));
    }
    for (size_t s = 0; s < streams; ++s) {
      // The caller sizes its rounds by their time, so every stream ends the one before.
      if (shares[s].empty()) {
        RETURN_IF_ERROR(round_streams_[s]->Wait());
        continue;
      }
      ASSIGN_OR_RETURN(const std::span<const DualState> states, round_streams_[s]->AwaitStates());
      for (size_t i = 0, next = 0; i < problems.size(); ++i) {
        if (problems[i] % streams == s) found[i] = states[next++];
      }
    }
    return absl::OkStatus();
  }

  absl::Status Read(std::span<double> coefficients, std::span<double> gradients) override {
    RETURN_IF_ERROR(stream_.Select());
    for (const auto& round_stream : round_streams_) RETURN_IF_ERROR(round_stream->Wait());
    RETURN_IF_ERROR(
        stream_.Download(batch_.coefficients, coefficients.size(), coefficients.data()));
    return stream_.Download(batch_.gradients, gradients.size(), gradients.data());
  }

 private:
  // Stream s takes the problems whose number leaves that remainder.
  absl::Status StartStreams(int problems) {
    ASSIGN_OR_RETURN(int32_t* active, arrays_.Allocate<int32_t>(problems));
    auto* found = static_cast<DualState*>(stream_.mailbox());
    RETURN_IF_ERROR(Check(cudaEventCreateWithFlags(&started_, cudaEventDisableTiming)));
    RETURN_IF_ERROR(Check(cudaEventRecord(started_, stream_.get())));
    const int streams = std::min(problems, kMostStreams);
    for (int s = 0, first = 0; s < streams; first += CeilDiv(problems - s++, streams)) {
      ASSIGN_OR_RETURN(round_streams_.emplace_back(),
                       RoundStream::Create(rows_, batch_, started_, active + first, found + first));
    }
    return absl::OkStatus();
  }

  Stream& stream_;
  const DeviceRows rows_;
  Arrays arrays_;
  DeviceBatch batch_ = {};
  cudaEvent_t started_ = nullptr;
  std::vector<std::unique_ptr<RoundStream>> round_streams_;  // They end before the arrays do.
};

}  // namespace

SvmFootprint BatchFootprint(Layout layout, int64_t largest_problem) {
  constexpr int64_t kPerProblem =
      sizeof(DeviceProblem) + sizeof(SumTask) + sizeof(DualProblem) + sizeof(int32_t);
  return {.per_problem = kPerProblem + SetKernelBytes(layout, SetPitch(largest_problem)),
          .per_variable = sizeof(DualVariable) + sizeof(int32_t) + 2 * sizeof(double) + 1};
}

absl::StatusOr<std::unique_ptr<DualBatch>> StartBatch(Stream& stream, const DeviceRows& rows,
                                                      const DualProblems& problems) {
  auto batch = std::make_unique<Batch>(stream, rows);
  RETURN_IF_ERROR(batch->Start(problems));
  return batch;
}

}  // namespace ballast::kernels::cuda::svm
