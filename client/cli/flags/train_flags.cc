#include "client/cli/flags/train_flags.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/numbers.h"

#include "client/cli/flags/arguments.h"
#include "client/cli/output/streams.h"

namespace ballast::cli {
namespace {

using Options = v1::TrainOptions;

bool ParseClassWeight(const std::string& text, Options& options) {
  if (text == "balanced") {
    options.set_balanced(true);
    return true;
  }
  const auto assignment = SplitAssignment(text);
  if (!assignment) return false;
  double& weight = (*options.mutable_class_weights())[assignment->first];
  return absl::SimpleAtod(assignment->second, &weight) && std::isfinite(weight);
}

}  // namespace

void AddMachineFlags(const Command& command, Options& options) {
  command.Choice<Options::Type>({"--type", "TYPE", "The kind of machine (default c-svc)"},
                                {{"c-svc", Options::C_SVC},
                                 {"nu-svc", Options::NU_SVC},
                                 {"one-class", Options::ONE_CLASS},
                                 {"epsilon-svr", Options::EPSILON_SVR},
                                 {"nu-svr", Options::NU_SVR}},
                                [&](Options::Type type) { options.set_type(type); });
  command.Choice<Options::Kernel>({"--kernel", "KERNEL", "How alike two rows are (default rbf)"},
                                  {{"rbf", Options::RBF},
                                   {"linear", Options::LINEAR},
                                   {"polynomial", Options::POLYNOMIAL},
                                   {"sigmoid", Options::SIGMOID},
                                   {"precomputed", Options::PRECOMPUTED}},
                                  [&](Options::Kernel kernel) { options.set_kernel(kernel); });
  command.Number({"--nu", "NU",
                  "For nu-svc, one-class and nu-svr: at most this share of the rows are errors "
                  "(default 0.5)"},
                 [&](double nu) { options.set_nu(nu); });
  command.Number({"--epsilon", "E",
                  "For epsilon-svr: errors up to this cost nothing (default: a tenth of the "
                  "label's standard deviation)"},
                 [&](double epsilon) { options.set_epsilon(epsilon); });
  command.Integer({"--degree", "N", "Of the polynomial kernel (default 3)"},
                  [&](int32_t degree) { options.set_degree(degree); });
  command.Number({"--coef0", "R", "The constant of the polynomial and sigmoid kernels (default 0)"},
                 [&](double coef0) { options.set_coef0(coef0); });
  command.ByLabel({"--class-weight", "balanced|LABEL=W",
                   "Multiply C so that all classes weigh the same, or by W for one; repeatable"},
                  [&](const std::string& text) { return ParseClassWeight(text, options); });
  AddPositiveFlag(command, [&](const std::string& label) { options.set_positive(label); });
  command.Switch("--probability", "Also fit probabilities, for `predict --probability`",
                 [&](bool on) { options.set_probability(on); });
}

void AddGrowthFlags(const Command& command, Options& options) {
  command.Number({"--ratio", "R", "Each smaller class's final size over the largest's (default 1)"},
                 [&](double ratio) { options.mutable_oversample()->set_ratio(ratio); });
  command.Integer({"-k", "K", "The neighbours that a new row may step toward (default 5)"},
                  [&](int32_t k) { options.mutable_oversample()->set_k(k); });
}

void AddGroupFlags(const Command& command, Options& options) {
  command.Text({"--group", "COL",
                "Keep the rows with one value of this column in one fold (default: an identifier "
                "that repeats)"},
               [&](const std::string& column) { options.set_group(column); });
  AddAllowSyntheticFlag(command, [&](bool on) { options.set_allow_synthetic(on); });
}

void AddAllowSyntheticFlag(const Command& command, const Setter<bool>& set) {
  command.Switch("--allow-synthetic", "Go on even if some rows seem to be made by oversampling",
                 set);
}

void AddSolverFlags(const Command& command, Options& options) {
  command.Unsigned({"--seed", "N", "Shuffles the folds, and seeds oversampling (default 0)"},
                   [&](uint64_t seed) { options.set_seed(seed); });
  command.Number({"--tolerance", "E",
                  "Stop this close to optimality (default 0.001, for regression times the label's "
                  "standard deviation)"},
                 [&](double tolerance) { options.set_tolerance(tolerance); });
  command.Unsigned(
      {"--max-iterations", "N",
       "Give up after N steps on one problem (default 100 a row, or 10 million)"},
      [&](uint64_t steps) {
        options.set_max_iterations(std::min<uint64_t>(steps, std::numeric_limits<int64_t>::max()));
      });
  command.Number({"--max-seconds", "S", "Give up after solving for this long"},
                 [&](double seconds) { options.set_max_seconds(seconds); });
}

void WarnOfIdleFlags(const Options& options) {
  const Options::Type type = options.type();
  const bool takes_c = type != Options::NU_SVC && type != Options::ONE_CLASS;
  if (options.has_c() && !takes_c) Tell("warning", "this --type ignores -c");
  if (options.has_nu() && takes_c && type != Options::NU_SVR) {
    Tell("warning", "this --type ignores --nu");
  }
  if (options.has_epsilon() && type != Options::EPSILON_SVR) {
    Tell("warning", "this --type ignores --epsilon");
  }
}

absl::Status CheckModelName(std::string_view name) {
  if (!name.ends_with(".onnx")) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "-o saves Ballast's own format; convert that with `ballast export MODEL --format onnx`");
}

void AddColumnFlags(const Command& command, Options& options) {
  AddLabelFlag(command, [&](const std::string& column) { options.set_label(column); });
  AddCategoricalFlag(command, [&](const std::string& column) { options.add_categorical(column); });
  command.List({"--carry", "COL,..", "Columns to leave out of the model"},
               [&](const std::string& column) { options.add_carry(column); });
  AddNumericFlag(command, [&](const std::string& column) { options.add_numeric(column); });
  command.Text({"--weight", "COL", "A column with each row's factor of C"},
               [&](const std::string& column) { options.set_weight(column); });
  AddScaleFlag(command, "Scale numbers (default standard, but none for sparse rows)",
               [&](v1::Scaling scaling) { options.set_scaling(scaling); });
}

}  // namespace ballast::cli
