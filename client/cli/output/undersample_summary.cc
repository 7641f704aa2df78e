#include "client/cli/output/undersample_summary.h"

#include <string>

#include "absl/strings/str_cat.h"

#include "client/cli/output/text.h"

namespace ballast::cli {
namespace {

std::string DescribeUndersampler(const v1::UndersampleOptions& options) {
  using Options = v1::UndersampleOptions;
  const Options::Method method = options.method();
  std::string text = SpellEnum(Options::Method_Name(method));
  if (method == Options::NEARMISS) absl::StrAppend(&text, ", variant ", options.variant());
  if (method == Options::NEARMISS || method == Options::ENN) {
    absl::StrAppend(&text, ", k = ", options.k());
  }
  if (options.agreement() == Options::MODE) absl::StrAppend(&text, ", by the mode");
  absl::StrAppend(&text, ", seed ", options.seed());
  if (options.scaling() != v1::SCALING_NONE) {
    const bool minmax = options.scaling() == v1::SCALING_MINMAX;
    absl::StrAppend(&text, minmax ? ", minmax" : ", standardised", " distances");
  }
  return text;
}

}  // namespace

void DescribeUndersample(const v1::Job& job, SummaryPage& page) {
  const v1::UndersampleSummary& summary = job.undersample();
  page.headline = absl::StrCat("Removed ", FormatCount(summary.rows_removed(), "row"), " from ",
                               FormatCount(summary.rows_in()));
  page.classes = ClassTable(summary.classes(), {"Before", "Removed", "After"}, [](const auto& one) {
    return Cells{FormatCount(one.rows_in()), FormatCount(one.rows_removed()),
                 FormatCount(one.rows_in() - one.rows_removed())};
  });
  page.facts.Add(
      {"Label", absl::StrCat(summary.label(), DescribeLabelReason(summary.label_reason()))});
  const v1::UndersampleOptions& options = job.spec().undersample();
  // The roles make no difference to a random sample.
  if (options.method() != v1::UndersampleOptions::RANDOM) AddRoles(summary.columns(), page.facts);
  if (summary.rows_unlabelled() > 0) {
    page.facts.Add({"Unlabelled", absl::StrCat(FormatCount(summary.rows_unlabelled(), "row"),
                                               " with no label, all kept")});
  }
  page.facts.Add({"Method", DescribeUndersampler(options)});
}

}  // namespace ballast::cli
