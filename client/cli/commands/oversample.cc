#include "absl/strings/numbers.h"

#include "client/cli/commands/commands.h"
#include "client/cli/run_job.h"

namespace ballast::cli {
namespace {

using Options = v1::OversampleOptions;

constexpr char kFooter[] = R"(OUT holds the rows of IN, unchanged and in order, then the new rows.

EXAMPLES:
  ballast oversample churn.csv -o balanced.csv --label Churn
  ballast oversample events/ -o balanced.parquet --method adasyn --ratio 0.5
  ballast oversample a9a.xz -o - --count +1=20000 --synthetic-only)";

void AddSizeFlags(const Command& command, Options& options) {
  command.Number({"--ratio", "R", "Each smaller class's final size over the largest's (default 1)"},
                 [&](double ratio) { options.set_ratio(ratio); });
  command.ByLabel({"--count", "LABEL=N", "One class's final size, in place of --ratio; repeatable"},
                  [&](const std::string& text) {
                    const auto count = SplitAssignment(text);
                    return count && absl::SimpleAtoi(count->second,
                                                     &(*options.mutable_counts())[count->first]);
                  });
}

void AddMethodFlags(const Command& command, Options& options) {
  AddMethodFlag(command, {"--method", "METHOD", "How rows are made (default smote)"},
                [&](Options::Method method) { options.set_method(method); });
  command.Integer({"-k", "K", "The neighbours that a row may step toward (default 5)"},
                  [&](int32_t k) { options.set_k(k); });
  command.Unsigned({"--seed", "N", "The same seed gives the same rows (default 0)"},
                   [&](uint64_t seed) { options.set_seed(seed); });
  command.Choice<Options::Clean>(
      {"--clean", "HOW", "Afterwards, remove rows where classes overlap"},
      {{"tomek", Options::TOMEK}, {"enn", Options::ENN}},
      [&](Options::Clean clean) { options.set_clean(clean); });
  command.Switch("--allow-empty-class", "Let cleaning remove every row of a class",
                 [&](bool on) { options.set_allow_empty_class(on); });
  command.Choice<Options::Ties>(
      {"--ties", "RULE", "Equally near rows count alike, or the earlier wins (default fair)"},
      {{"fair", Options::FAIR}, {"first", Options::FIRST}},
      [&](Options::Ties ties) { options.set_ties(ties); });
  command.Switch("--lineage", "Add columns that say where each row came from",
                 [&](bool on) { options.set_lineage(on); });
  command.Switch("--synthetic-only", "Leave the original rows out",
                 [&](bool on) { options.set_synthetic_only(on); });
}

void AddVariantFlags(const Command& command, Options& options) {
  command.Number({"--shrinkage", "S", "random: add noise of S times Silverman's bandwidth"},
                 [&](double shrinkage) { options.set_shrinkage(shrinkage); });
  command.Integer(
      {"-m", "M", "borderline, svm: the neighbours that place a row on the border (default 10)"},
      [&](int32_t m) { options.set_m(m); });
  command.Integer({"--clusters", "N", "kmeans: the number of clusters (default 8)"},
                  [&](int32_t clusters) { options.set_clusters(clusters); });
  command.Number({"--cluster-balance", "SHARE",
                  "kmeans: the share of a cluster that a class needs to grow there (default 0.5)"},
                 [&](double share) { options.set_cluster_balance(share); });
  command.Number(
      {"--density-exponent", "E", "kmeans: the power of the mean distance in a cluster's weight"},
      [&](double exponent) { options.set_density_exponent(exponent); });
}

void AddColumnFlags(const Command& command, Options& options) {
  AddLabelFlag(command, [&](const std::string& column) { options.set_label(column); });
  AddCategoricalFlag(command, [&](const std::string& column) { options.add_categorical(column); });
  command.List(
      {"--carry", "COL,..", "Columns to copy from the base row, and keep out of distances"},
      [&](const std::string& column) { options.add_carry(column); });
  command.List({"--identifiers", "COL,..", "Columns that name their row, and are null in new rows"},
               [&](const std::string& column) { options.add_identifiers(column); });
  AddNumericFlag(command, [&](const std::string& column) { options.add_numeric(column); });
  command.Text({"--row-number", "COL", "A column of integers by which --lineage names rows"},
               [&](const std::string& column) { options.set_row_number(column); });
  command.Text({"--group", "COL", "A column whose values neighbours never cross"},
               [&](const std::string& column) { options.set_group(column); });
  AddScaleFlag(command, "For distances only (default standard, but none for vectors)",
               [&](v1::Scaling scaling) { options.set_scaling(scaling); });
  command.Choice<Options::Categories>(
      {"--categories", "RULE", "A new row's are its nearer parent's, or its neighbours' commonest"},
      {{"parent", Options::PARENT}, {"vote", Options::VOTE}},
      [&](Options::Categories rule) { options.set_categories(rule); });
  command.Choice<Options::Values>(
      {"--values", "RULE",
       "New rows keep flags, whole numbers and codes, or not (default possible)"},
      {{"possible", Options::POSSIBLE}, {"any", Options::ANY}},
      [&](Options::Values values) { options.set_values(values); });
  command.Choice<Options::Missing>(
      {"--missing", "RULE", "What an empty cell does (default impute)"},
      {{"impute", Options::IMPUTE}, {"error", Options::ERROR}},
      [&](Options::Missing rule) { options.set_missing(rule); });
}

}  // namespace

void AddOversampleCommand(const Command& parent, Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  const Command command =
      parent.Add("oversample", "Add rows to the smaller classes of a table", [&arguments, options] {
        *arguments.spec.mutable_oversample() = *options;
        return RunJob(arguments);
      });
  command.Footer(kFooter);
  AddSizeFlags(command.Section("NEW ROWS"), *options);
  AddMethodFlags(command.Section("NEW ROWS"), *options);
  AddVariantFlags(command.Section("FOR ONE METHOD"), *options);
  AddColumnFlags(command.Section("COLUMNS"), *options);
  AddInputFlags(command, arguments);
  AddOutputFlags(command, arguments);
  AddReportFlag(command, arguments);
  AddJobFlags(command, arguments);
}

}  // namespace ballast::cli
