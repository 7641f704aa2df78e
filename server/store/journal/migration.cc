#include "server/store/journal/migration.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#include "server/store/journal/format1_encoding.h"

namespace ballast::server {
namespace {

using Oversample = v1::OversampleOptions;

void SetFormat1Defaults(v1::Input& input) {
  input.set_exact_text(true);
  if (input.encoding() == v1::ENCODING_UNSPECIFIED) input.set_encoding_name(kFormat1Encoding);
}

void SetFormat1Defaults(Oversample& options) {
  if (options.scaling() == v1::SCALING_UNSPECIFIED) options.set_scaling(v1::SCALING_NONE);
  options.set_values(Oversample::ANY);
  options.set_ties(Oversample::FIRST);
  options.set_allow_empty_class(true);
}

// Format 1 gave the same numbers to any type of machine, but a tune job searched for C.
void SetFormat1Defaults(v1::TrainOptions& options, bool is_tuned) {
  constexpr double kEpsilon = 0.1;
  constexpr double kTolerance = 0.001;
  if (!options.has_c() && !is_tuned) options.set_c(1);
  if (!options.has_epsilon()) options.set_epsilon(kEpsilon);
  if (!options.has_tolerance()) options.set_tolerance(kTolerance);
  options.set_allow_synthetic(true);
}

// Format 1 did not try undersampling.
void SetFormat1Remedies(v1::TuneOptions& options) {
  const v1::TrainOptions::Type type = options.train().type();
  if (!options.remedies().empty()) return;
  options.add_remedies("none");
  if (type == v1::TrainOptions::EPSILON_SVR || type == v1::TrainOptions::NU_SVR) return;
  if (type != v1::TrainOptions::NU_SVC) options.add_remedies("weights");
  options.add_remedies("random");
  options.add_remedies("smote");
}

// A summary's names may repeat or be cut short, so columns are given by position. A name outweighs
// a position, so this writes the position in a way that is no column's name.
std::string Position(int column, const absl::flat_hash_set<std::string_view>& names) {
  std::string position = absl::StrCat("0", column + 1);
  while (names.contains(position)) position.insert(0, "0");
  return position;
}

void SetRole(v1::Column::Role role, std::string column, Oversample& options) {
  switch (role) {
    case v1::Column::NUMERIC:
      return options.add_numeric(std::move(column));
    case v1::Column::CATEGORICAL:
      return options.add_categorical(std::move(column));
    case v1::Column::IDENTIFIER:
      return options.add_identifiers(std::move(column));
    case v1::Column::CARRIED:
      return options.add_carry(std::move(column));
    case v1::Column::LABEL:
      return options.set_label(std::move(column));
    default:
      return;  // Only an option can have given it that role.
  }
}

}  // namespace

void SetFormat1Defaults(v1::JobSpec& spec) {
  if (spec.has_input()) SetFormat1Defaults(*spec.mutable_input());
  if (spec.has_oversample()) SetFormat1Defaults(*spec.mutable_oversample());
  if (spec.has_train()) SetFormat1Defaults(*spec.mutable_train(), /*is_tuned=*/false);
  if (spec.has_tune()) {
    SetFormat1Defaults(*spec.mutable_tune()->mutable_train(), /*is_tuned=*/true);
    SetFormat1Remedies(*spec.mutable_tune());
  }
  if (spec.has_predict()) spec.mutable_predict()->set_allow_new_categories(true);
  if (spec.has_evaluate()) {
    spec.mutable_evaluate()->set_allow_synthetic(true);
    spec.mutable_evaluate()->set_allow_new_categories(true);
  }
}

void SetRecordedChoices(const v1::OversampleSummary& summary, Oversample& options) {
  absl::flat_hash_set<std::string_view> names;
  for (const v1::Column& column : summary.columns()) names.insert(column.name());
  for (int column = 0; column < summary.columns_size(); ++column) {
    SetRole(summary.columns(column).role(), Position(column, names), options);
  }

  const auto was_copied = [](const auto& one) { return one.method() == Oversample::RANDOM; };
  if (std::ranges::none_of(summary.classes(), was_copied)) return;
  options.set_method(Oversample::RANDOM);
  options.clear_k();
  options.clear_m();
  options.clear_clusters();
  options.clear_cluster_balance();
  options.clear_density_exponent();
}

void SetHeader(const v1::OversampleSummary& summary, v1::Input& input) {
  const auto has_one_row = [](const auto& one) { return one.rows_in() == 1; };
  const bool had_no_names = summary.columns_size() > 1 && summary.columns(0).name() == "column_1" &&
                            summary.columns(1).name() == "column_2";
  if (!input.has_header() && had_no_names && std::ranges::any_of(summary.classes(), has_one_row)) {
    input.set_header(false);
  }
}

void SetQuote(const v1::Job& job, v1::JobSpec& spec) {
  const auto is_about_quotes = [](std::string_view warning) {
    return absl::StrContains(warning, "a quoted cell takes in lines that look like rows");
  };
  if (!spec.input().has_quote() && std::ranges::any_of(job.warnings(), is_about_quotes)) {
    spec.mutable_input()->set_quote("\"");
  }
}

}  // namespace ballast::server
