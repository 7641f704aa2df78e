#include "kernels/cpu/svm/ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/cpu/svm/kernel_matrix.h"
#include "kernels/cpu/svm/problem.h"

namespace ballast::kernels::cpu {
namespace {

// A non-zero of a sparse row costs about as much as this many cells of a dense one.
constexpr int64_t kSparseCost = 4;
constexpr int64_t kRowsPerTask = 1024;
// Up to this squared length, floats hold every sum in the distance of rows of whole numbers.
constexpr double kLargestExactNorm = 0x1p22;

template <typename Real>
class Batch final : public DualBatch {
 public:
  Batch(KernelMatrix<Real>& matrix, const DualProblems& problems) : matrix_(matrix) {
    for (const DualProblem& problem : problems.list) problems_.emplace_back(problems, problem);
  }

  absl::Status Round(std::span<const int32_t> problems, double tolerance,
                     std::span<DualState> found) override {
    return matrix_.pool().ForEach(problems.size(), [&](int64_t i) {
      found[i] = problems_[problems[i]].Round(matrix_, tolerance);
      return absl::OkStatus();
    });
  }

  absl::Status Read(std::span<double> coefficients, std::span<double> gradients) override {
    int64_t at = 0;
    for (const Problem& problem : problems_) {
      std::ranges::copy(problem.coefficients(), coefficients.begin() + at);
      std::ranges::copy(problem.gradients(), gradients.begin() + at);
      at += problem.coefficients().size();
    }
    return absl::OkStatus();
  }

 private:
  KernelMatrix<Real>& matrix_;
  std::vector<Problem> problems_;
};

template <typename Real>
class Resident final : public ResidentRows {
 public:
  Resident(StoredRows<Real> stored, ThreadPool& pool) : matrix_(std::move(stored), pool) {}

  absl::StatusOr<std::unique_ptr<DualBatch>> Start(const DualProblems& problems) override {
    return std::make_unique<Batch<Real>>(matrix_, problems);
  }

  absl::Status Evaluate(const Expansion& expansion, std::span<double> sums) override {
    std::ranges::fill(sums, 0);
    std::vector<int64_t> places = {0};
    for (const Expansion::Group& group : expansion.groups) {
      places.push_back(places.back() + int64_t{expansion.outputs} * group.targets.size);
    }
    return matrix_.pool().ForEach(expansion.groups.size(), [&](int64_t g) {
      const auto& [kernel, terms, targets] = expansion.groups[g];
      matrix_.AddSums(kernel,
                      {.rows = expansion.terms.subspan(terms.start, terms.size),
                       .outputs = expansion.outputs,
                       .weights = expansion.weights.data() + terms.start,
                       .weight_pitch = std::ssize(expansion.terms)},
                      expansion.targets.subspan(targets.start, targets.size),
                      sums.data() + places[g]);
      return absl::OkStatus();
    });
  }

 private:
  KernelMatrix<Real> matrix_;
};

bool KeepsSparse(const SvmRows& rows) {
  if (rows.kind() == KernelKind::kPrecomputed) return false;
  return rows.must_stay_sparse() || rows.nonzeros() * kSparseCost < rows.rows() * rows.columns();
}

template <typename Real>
std::unique_ptr<ResidentRows> LoadDense(const SvmRows& rows, ThreadPool& pool) {
  StoredRows<Real> stored = {.rows = rows.rows(), .columns = rows.columns()};
  stored.dense.resize(stored.rows * stored.columns);
  pool.ForRanges(stored.rows, kRowsPerTask, [&](int64_t begin, int64_t end) {
    rows.Expand(begin, end, stored.columns, stored.dense.data() + begin * stored.columns);
  });
  return std::make_unique<Resident<Real>>(std::move(stored), pool);
}

std::unique_ptr<ResidentRows> LoadSparse(const SvmRows& rows, Precision precision,
                                         ThreadPool& pool) {
  StoredRows<double> stored = {
      .rows = rows.rows(), .columns = rows.columns(), .compressed = rows.Compress(pool)};
  const CompressedRows& csr = stored.compressed;
  for (int64_t row = 0; row < stored.rows; ++row) {
    const double* begin = csr.values.data() + csr.starts[row];
    const double* end = csr.values.data() + csr.starts[row + 1];
    stored.norms.push_back(std::inner_product(begin, end, begin, 0.0));
    stored.largest_norm = std::max(stored.largest_norm, stored.norms.back());
  }
  const bool exact_in_floats =
      stored.largest_norm <= kLargestExactNorm &&
      std::ranges::all_of(csr.values, [](double value) { return value == std::trunc(value); });
  if (precision == Precision::kFloat64 || !exact_in_floats) {
    return std::make_unique<Resident<double>>(std::move(stored), pool);
  }
  return std::make_unique<Resident<float>>(
      StoredRows<float>{.rows = stored.rows,
                        .columns = stored.columns,
                        .compressed = std::move(stored.compressed),
                        .norms = Buffer<float>(stored.norms.begin(), stored.norms.end()),
                        .largest_norm = stored.largest_norm},
      pool);
}

class Ops final : public SvmOps {
 public:
  explicit Ops(Context& context) : context_(context) {}

  SvmFootprint Footprint(const SvmRows& rows, Precision precision,
                         int64_t largest_problem) const override {
    constexpr int64_t kPerRow = sizeof(double);
    const bool sparse = KeepsSparse(rows);
    const int64_t real = sparse || precision == Precision::kFloat64 ? 8 : 4;
    const int64_t values = sparse ? rows.CompressedBytes() : rows.rows() * rows.columns() * real;
    const int64_t panel_lines =
        sparse ? std::min(rows.columns(), kPanelRows * rows.longest_row()) : rows.columns();
    const int64_t set = std::min<int64_t>(largest_problem, kSetCapacity);
    const int64_t per_thread =
        (panel_lines * kPanelRows + set * set) * real + rows.columns() * int64_t{sizeof(int32_t)};
    return {.rows = values + rows.rows() * kPerRow + context_.pool().threads() * per_thread,
            .per_problem = set * int64_t{sizeof(int32_t)},
            .per_variable = Problem::kBytesPerVariable};
  }

  absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& rows,
                                                     Precision precision) override {
    if (KeepsSparse(rows)) return LoadSparse(rows, precision, context_.pool());
    return precision == Precision::kFloat32 ? LoadDense<float>(rows, context_.pool())
                                            : LoadDense<double>(rows, context_.pool());
  }

 private:
  Context& context_;
};

}  // namespace

std::unique_ptr<SvmOps> MakeSvmOps(Context& context) { return std::make_unique<Ops>(context); }

}  // namespace ballast::kernels::cpu
