#include "core/svm/multi_label.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"

namespace ballast::svm {
namespace {

SolverOptions OptionsOfLabel(const SolverOptions& all, int label, int label_count) {
  SolverOptions options = all;
  if (!all.class_weights.empty()) {
    const auto own = all.class_weights.begin() + 2 * int64_t{label};
    options.class_weights = std::vector(own, own + 2);
  }
  if (all.max_vectors) options.max_vectors = *all.max_vectors / label_count;
  return options;
}

// Joins the machines of the labels, which were all fitted to the ascending `rows`.
Fit JoinLabels(std::span<const Fit> labels, std::span<const int32_t> rows, ThreadPool& pool) {
  const Machine& first = labels.front().machine;
  Fit joined = {.machine = {.type = first.type, .multi_label = true, .kernel = first.kernel}};
  const int32_t first_row = rows.empty() ? 0 : rows.front();
  std::vector<int32_t> places(rows.empty() ? 0 : rows.back() - first_row + 1);
  for (const Fit& fit : labels) {
    for (const int64_t row : fit.support_rows) places[row - first_row] = 1;
    joined.machine.rho.push_back(fit.machine.rho.front());
    joined.outcomes.push_back(fit.outcomes.front());
    joined.objective += fit.objective;
    joined.gap = std::max(joined.gap, fit.gap);
    joined.iterations += fit.iterations;
    joined.rounds = std::max(joined.rounds, fit.rounds);
    joined.converged &= fit.converged;
    joined.faint_margin |= fit.faint_margin;
    if (fit.precision == kernels::Precision::kFloat64) joined.precision = fit.precision;
  }
  for (const int32_t row : rows) {
    if (std::exchange(places[row - first_row], joined.support_rows.size()) != 0) {
      joined.support_rows.push_back(row);
    }
  }
  const int64_t vectors = joined.support_rows.size();
  joined.machine.support_counts = {vectors};
  joined.machine.coefficients.resize(labels.size() * vectors);
  pool.ForRanges(labels.size(), 1, [&](int64_t label, int64_t /*end*/) {
    const Fit& fit = labels[label];
    double* const line = joined.machine.coefficients.data() + label * vectors;
    std::fill_n(line, vectors, 0);
    for (size_t v = 0; v < fit.support_rows.size(); ++v) {
      line[places[fit.support_rows[v] - first_row]] = fit.machine.coefficients[v];
    }
  });
  return joined;
}

}  // namespace

absl::StatusOr<std::vector<Fit>> FitLabelMachines(Solver& solver, const TrainingRows& examples,
                                                  std::span<const MachineSpec> specs,
                                                  bool will_decide, const Progress& progress) {
  const int labels = examples.label_count;
  std::vector<SolverOptions> options(specs.size() * labels);
  std::vector<MachineSpec> label_specs(options.size());
  for (size_t i = 0; i < options.size(); ++i) {
    const MachineSpec& spec = specs[i / labels];
    const int label = i % labels;
    options[i] = OptionsOfLabel(*spec.options, label, labels);
    label_specs[i] = {.options = &options[i], .rows = spec.rows, .label = label};
    if (spec.warm_from) label_specs[i].warm_from = *spec.warm_from * labels + label;
  }
  ASSIGN_OR_RETURN(std::vector<Fit> parts,
                   FitMachines(solver, examples, label_specs, will_decide, progress));
  std::vector<Fit> fits;
  fits.reserve(specs.size());
  for (size_t m = 0; m < specs.size(); ++m) {
    const std::span own = std::span(parts).subspan(m * labels, labels);
    fits.push_back(JoinLabels(own, specs[m].rows, solver.context().pool()));
    for (Fit& part : own) part = {};
  }
  return fits;
}

}  // namespace ballast::svm
