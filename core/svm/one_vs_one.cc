#include "core/svm/one_vs_one.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "base/status_macros.h"
#include "core/svm/decisions.h"
#include "core/svm/dual.h"
#include "core/svm/loops.h"
#include "core/svm/multi_label.h"
#include "kernels/neighbors/ordering.h"

namespace ballast::svm {
namespace {

// With fewer rows than this, a machine's classes are prepared on one thread.
constexpr size_t kLeastSharedRows = 100'000;

// One problem of a machine. A type without classes has one, between its rows and an empty class.
struct Pair {
  int32_t spec;
  int32_t decision;
  int first;
  int second;
};

int ClassCountOf(const TrainingRows& examples, const MachineSpec& spec) {
  if (spec.label) return 2;
  return IsClassifier(spec.options->type) ? examples.class_count : 1;
}

// Sorts a spec's rows into classes, and gathers the solutions of its pairs into a machine.
class MachineBuilder {
 public:
  MachineBuilder(const TrainingRows& examples, const MachineSpec& spec, ThreadPool& pool)
      : options_(*spec.options),
        targets_(examples.targets),
        class_count_(ClassCountOf(examples, spec)),
        classes_(IsClassifier(options_.type) ? class_count_ : 2),
        terms_(classes_.size()) {
    const auto label_of = [&](int64_t row) {
      if (spec.label) return 1 - examples.labels[row * examples.label_count + *spec.label];
      return class_count_ > 1 ? examples.classes[row] : 0;
    };
    std::vector<double> unit_bounds(class_count_);
    for (int label = 0; label < class_count_; ++label)
      unit_bounds[label] = UnitBound(options_, label);
    const auto bound_of = [&](int32_t row, int label) {
      return (examples.weights.empty() ? 1 : examples.weights[row]) * unit_bounds[label];
    };
    Buffer<int32_t> labels(spec.rows.size());
    ForEachIndex(pool, labels.size(), [&](int64_t i) {
      const int label = label_of(spec.rows[i]);
      // A product of tiny factors may still be 0, and that row is then left out.
      labels[i] = bound_of(spec.rows[i], label) > 0 ? label : -1;
    });
    const kernels::Ordering by_label = kernels::SortByCell(labels, class_count_, pool);
    pool.ForRanges(class_count_, spec.rows.size() < kLeastSharedRows ? class_count_ : 1,
                   [&](int64_t label, int64_t end) {
                     for (; label < end; ++label) {
                       const int32_t start = by_label.cell_starts[label];
                       Buffer<int32_t>& rows = classes_[label].rows;
                       rows.resize(by_label.cell_starts[label + 1] - start);
                       for (size_t i = 0; i < rows.size(); ++i)
                         rows[i] = spec.rows[by_label.indices[start + i]];
                       classes_[label].SetBounds([&](int32_t row) { return bound_of(row, label); });
                     }
                   });
    ShareVectors(options_.max_vectors.value_or(spec.rows.size()));
    fit_.machine.type = options_.type;
    fit_.machine.kernel = options_.kernel;
    fit_.machine.rho.resize(PairCount(classes_.size()));
    fit_.outcomes.resize(fit_.machine.rho.size());
  }

  // Appends the pairs that need solving, and settles the others.
  void ListPairs(int32_t spec, std::vector<Pair>& pairs) {
    for (int a = 0, decision = 0; a < classes_.size(); ++a) {
      for (int b = a + 1; b < classes_.size(); ++b, ++decision) {
        const bool has_first = classes_[a].size() > 0;
        const bool has_second = classes_[b].size() > 0;
        if (has_first && (has_second || !IsClassifier(options_.type))) {
          pairs.push_back({spec, decision, a, b});
        } else {
          fit_.machine.rho[decision] = int{has_second} - int{has_first};
        }
      }
    }
  }

  Dual DualOf(const Pair& pair) const {
    return {options_, classes_[pair.first], classes_[pair.second], targets_};
  }

  // Thread-safe, and the order of the pairs makes no difference.
  void Take(const Pair& pair, const Solution& solution, ThreadPool& pool) {
    const Decision decision = DualOf(pair).Read(solution, pool);
    const std::lock_guard lock(mutex_);
    const auto note = [&](int label, int32_t line, std::span<const double> coefficients) {
      Buffer<Term>& terms = terms_[label];
      size_t next = terms.size();
      // With one to spare, every coefficient can be written, which saves a branch.
      terms.resize(next + coefficients.size() - std::ranges::count(coefficients, 0) + 1);
      for (int32_t i = 0; i < coefficients.size(); ++i) {
        terms[next] = {i, line, coefficients[i]};
        next += coefficients[i] != 0;
      }
      terms.pop_back();
    };
    const std::span<const double> coefficients = decision.coefficients;
    note(pair.first, pair.second - 1, coefficients.first(classes_[pair.first].size()));
    note(pair.second, pair.first, coefficients.last(classes_[pair.second].size()));
    fit_.machine.rho[pair.decision] = decision.rho;
    fit_.outcomes[pair.decision] = decision.outcome;
    fit_.rounds = std::max(fit_.rounds, solution.rounds);
    if (solution.precision == kernels::Precision::kFloat64) fit_.precision = solution.precision;
    fit_.converged &= solution.converged;
    fit_.faint_margin |= decision.faint_margin;
  }

  Fit Finish() && {
    std::vector<Buffer<int32_t>> places(class_count_);
    fit_.support_rows.reserve(terms_[0].size() + terms_.back().size() + 1);
    for (int label = 0; label < class_count_; ++label) places[label] = PlaceVectors(label);
    const int64_t vectors = fit_.support_rows.size();
    fit_.machine.coefficients.resize((classes_.size() - 1) * vectors, 0);
    for (int label = 0; label < class_count_; ++label) {
      for (const Term& term : terms_[label]) {
        fit_.machine.coefficients[term.line * vectors + places[label][term.member]] = term.value;
      }
    }
    for (const Outcome& outcome : fit_.outcomes) {
      fit_.objective += outcome.objective;
      fit_.gap = std::max(fit_.gap, outcome.gap);
      fit_.iterations += outcome.iterations;
    }
    return std::move(fit_);
  }

 private:
  // A coefficient that is not 0, and its row in Machine::coefficients.
  struct Term {
    int32_t member;
    int32_t line;
    double value;
  };

  // Gives each class an equal share, and passes on what the smaller ones cannot use.
  void ShareVectors(int64_t vectors) {
    std::vector<ClassRows*> by_size;
    by_size.reserve(classes_.size());
    for (ClassRows& members : classes_) by_size.push_back(&members);
    std::ranges::stable_sort(by_size, {}, &ClassRows::size);
    int64_t waiting = by_size.size();
    for (ClassRows* members : by_size) {
      members->most_vectors = std::min<int64_t>(members->size(), vectors / waiting--);
      vectors -= members->most_vectors;
    }
  }

  // Appends a class's support vectors. Returns the place among all vectors of each such member.
  Buffer<int32_t> PlaceVectors(int label) {
    Buffer<int32_t> places(classes_[label].size(), 0);
    for (const Term& term : terms_[label]) places[term.member] = 1;
    const int64_t before = fit_.support_rows.size();
    fit_.support_rows.resize(before + std::ranges::count(places, 1) + 1);
    int32_t next = before;
    for (size_t member = 0; member < places.size(); ++member) {
      fit_.support_rows[next] = classes_[label].rows[member];
      next += std::exchange(places[member], next);
    }
    fit_.support_rows.pop_back();
    fit_.machine.support_counts.push_back(fit_.support_rows.size() - before);
    return places;
  }

  const SolverOptions& options_;
  std::span<const double> targets_;
  int class_count_;
  std::vector<ClassRows> classes_;
  std::mutex mutex_;                 // Guards the next two during Take.
  std::vector<Buffer<Term>> terms_;  // For each class.
  Fit fit_;
};

}  // namespace

absl::StatusOr<std::vector<Fit>> FitMachines(Solver& solver, const TrainingRows& examples,
                                             std::span<const MachineSpec> specs, bool will_decide,
                                             const Progress& progress) {
  if (examples.label_count > 0 && !specs.empty() && !specs.front().label) {
    return FitLabelMachines(solver, examples, specs, will_decide, progress);
  }
  ThreadPool& pool = solver.context().pool();
  std::vector<std::unique_ptr<MachineBuilder>> machines(specs.size());
  RETURN_IF_ERROR(pool.ForEach(specs.size(), [&](int64_t m) {
    machines[m] = std::make_unique<MachineBuilder>(examples, specs[m], pool);
    return progress.Report(0);
  }));

  ProblemSet problems;
  std::vector<Pair> pairs;
  std::vector<int64_t> first_pairs;  // Of each spec.
  for (const MachineSpec& spec : specs) {
    const int64_t m = first_pairs.size();
    first_pairs.push_back(pairs.size());
    machines[m]->ListPairs(m, pairs);
    for (int64_t p = first_pairs[m]; p < pairs.size(); ++p) {
      auto& outline = problems.outlines.emplace_back(machines[m]->DualOf(pairs[p]).Outline());
      if (!spec.warm_from || !outline.from_zero) continue;
      // The two differ only where a bound is so small that it counts as 0.
      const int64_t source = first_pairs[*spec.warm_from] + p - first_pairs[m];
      if (pairs[source].spec == *spec.warm_from && pairs[source].decision == pairs[p].decision &&
          problems.outlines[source].variables == outline.variables) {
        outline.after = source;
      }
    }
    if (!will_decide) continue;
    // The labels are decided together, with a line of coefficients for each.
    const int classes =
        spec.label ? examples.label_count + 1 : std::max(ClassCountOf(examples, spec), 2);
    problems.evaluation_bytes =
        std::max(problems.evaluation_bytes, LeastDecidingBytes(spec.rows.size(), classes));
  }
  problems.write = [&](int64_t p, std::span<kernels::DualVariable> variables,
                       std::span<double> start) {
    machines[pairs[p].spec]->DualOf(pairs[p]).Write(variables, start, pool);
  };
  problems.take = [&](int64_t p, const Solution& solution) {
    machines[pairs[p].spec]->Take(pairs[p], solution, pool);
  };
  RETURN_IF_ERROR(solver.Solve(problems, progress));

  std::vector<Fit> fits(specs.size());
  pool.ForRanges(specs.size(), 1, [&](int64_t m, int64_t /*end*/) {
    fits[m] = std::move(*machines[m]).Finish();
    machines[m].reset();
  });
  return fits;
}

}  // namespace ballast::svm
