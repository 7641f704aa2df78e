#include "kernels/cpu/svm/ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/cpu/svm/kernel_matrix.h"
#include "kernels/cpu/svm/problem_state.h"
#include "kernels/svm/algebra/host.h"

namespace ballast::kernels::cpu {
namespace {

constexpr int64_t kRowsPerTask = 1024;
// Up to this length, floats hold every sum in the distance of rows of whole numbers.
constexpr double kLongestExactRow = 2048;

template <typename Real>
class Batch final : public DualBatch {
 public:
  Batch(KernelMatrix<Real>& matrix, const DualProblems& problems) : matrix_(matrix) {
    for (const DualProblem& problem : problems.list) problems_.emplace_back(problems, problem);
  }

  absl::Status Round(std::span<const int32_t> problems, double tolerance,
                     std::span<DualState> found, const Progress& stop) override {
    StopCheck check(stop);
    return matrix_.pool().ForEach(problems.size(), [&](int64_t i) {
      found[i] = problems_[problems[i]].Round(matrix_, tolerance, check);
      return check.status();
    });
  }

  absl::Status Read(std::span<double> coefficients, std::span<double> gradients) override {
    int64_t at = 0;
    for (const ProblemState& problem : problems_) {
      std::ranges::copy(problem.coefficients(), coefficients.begin() + at);
      std::ranges::copy(problem.gradients(), gradients.begin() + at);
      at += problem.coefficients().size();
    }
    return absl::OkStatus();
  }

 private:
  KernelMatrix<Real>& matrix_;
  std::vector<ProblemState> problems_;
};

template <typename Real>
class Resident final : public ResidentRows {
 public:
  Resident(const SvmRows& rows, ThreadPool& pool)
      : matrix_({.columns = rows.columns()}, pool), own_rows_(rows.rows()) {
    StoredRows<Real>& stored = matrix_.stored();
    if (rows.may_be_sparse()) {
      stored.compressed = rows.Compress(pool);
      FindNorms(0);
    } else {
      stored.dense.reserve(rows.rows_with_room() * rows.columns());
      WriteDense(rows, 0);
    }
  }

  absl::Status LoadQueries(const SvmRows& queries) override {
    if (matrix_.stored().sparse()) {
      WriteSparse(queries, own_rows_);
    } else {
      WriteDense(queries, own_rows_);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<DualBatch>> Start(const DualProblems& problems) override {
    return std::make_unique<Batch<Real>>(matrix_, problems);
  }

  absl::Status Evaluate(const Expansion& expansion, std::span<double> sums,
                        const Progress& stop) override {
    StopCheck check(stop);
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
                      sums.data() + places[g], check);
      return check.status();
    });
  }

 private:
  // These two replace the rows from `first` on.
  void WriteDense(const SvmRows& rows, int64_t first) {
    StoredRows<Real>& stored = matrix_.stored();
    stored.dense.resize((first + rows.rows()) * stored.columns);
    matrix_.pool().ForRanges(rows.rows(), kRowsPerTask, [&](int64_t begin, int64_t end) {
      rows.Expand(begin, end, stored.columns,
                  stored.dense.data() + (first + begin) * stored.columns);
    });
  }

  void WriteSparse(const SvmRows& rows, int64_t first) {
    CompressedRows& csr = matrix_.stored().compressed;
    const int64_t first_value = csr.starts[first];
    const CompressedRows more = rows.Compress(matrix_.pool(), first_value);
    const auto write = [](const auto& from, int64_t at, auto& to) {
      to.resize(at);
      to.reserve(at + from.size());  // Or inserting could double it.
      to.insert(to.end(), from.begin(), from.end());
    };
    write(more.starts, first, csr.starts);
    write(more.columns, first_value, csr.columns);
    write(more.values, first_value, csr.values);
    FindNorms(first);
  }

  void FindNorms(int64_t first) {
    StoredRows<Real>& stored = matrix_.stored();
    const CompressedRows& csr = stored.compressed;
    stored.norms.resize(csr.starts.size() - 1);
    for (int64_t row = first; row < stored.norms.size(); ++row) {
      const double* begin = csr.values.data() + csr.starts[row];
      const double* end = csr.values.data() + csr.starts[row + 1];
      stored.norms[row] = std::inner_product(begin, end, begin, 0.0);
    }
  }

  KernelMatrix<Real> matrix_;
  const int64_t own_rows_;
};

bool IsExactInFloats(const SvmRows& rows, ThreadPool& pool) {
  return rows.centre_length() + rows.radius_with_room() <= kLongestExactRow &&
         rows.IsSparseAndWhole(pool);
}

class Ops final : public SvmOps {
 public:
  explicit Ops(Context& context) : context_(context) {}

  SvmFootprint Footprint(const SvmRows& rows, Precision precision,
                         int64_t largest_problem) const override {
    constexpr int64_t kPerRow = sizeof(double);
    const bool sparse = rows.may_be_sparse();
    const int64_t real = sparse || precision == Precision::kFloat64 ? 8 : 4;
    const int64_t count = rows.rows_with_room();
    const int64_t values = sparse ? rows.CompressedBytes() : count * rows.columns() * real;
    const int64_t panel_lines =
        sparse ? std::min(rows.columns(), kPanelRows * rows.longest_row()) : rows.columns();
    const int64_t set = std::min<int64_t>(largest_problem, kSetCapacity);
    const int64_t per_thread =
        (panel_lines * kPanelRows + set * set) * real + rows.columns() * int64_t{sizeof(int32_t)};
    return {.rows = values + count * kPerRow + context_.pool().threads() * per_thread,
            .per_problem = set * int64_t{sizeof(int32_t)},
            .per_variable = ProblemState::kBytesPerVariable};
  }

  absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& rows,
                                                     Precision precision) override {
    ThreadPool& pool = context_.pool();
    if (precision == Precision::kFloat32 &&
        (!rows.may_be_sparse() || IsExactInFloats(rows, pool))) {
      return std::make_unique<Resident<float>>(rows, pool);
    }
    return std::make_unique<Resident<double>>(rows, pool);
  }

  Algebra& algebra() override { return *algebra_; }

 private:
  Context& context_;
  const std::unique_ptr<Algebra> algebra_ = MakeHostAlgebra(context_.pool());
};

}  // namespace

std::unique_ptr<SvmOps> MakeSvmOps(Context& context) { return std::make_unique<Ops>(context); }

}  // namespace ballast::kernels::cpu
