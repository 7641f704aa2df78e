#include "core/resample/plan.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/class_counts.h"
#include "core/resample/clean/cleaning.h"
#include "core/resample/lineage.h"
#include "core/resample/memory_estimate.h"
#include "core/resample/methods/sampler.h"
#include "core/resample/output.h"
#include "core/resample/parents.h"
#include "core/resample/sampling.h"
#include "core/runtime/memory.h"
#include "core/table/classes.h"

namespace ballast::resample {
namespace {

constexpr Field<bool> kAllowEmptyClass = {"allow_empty_class"};

using table::Role;

Categories CategoriesInEffect(const Options& options, const std::vector<Role>& roles) {
  const bool has_numbers = std::ranges::count(roles, Role::kNumeric) > 0;
  return options.categories.value_or(has_numbers ? Categories::kParent : Categories::kVote);
}

// A copy has no neighbours, so each rule but noise gives it its base's cell.
std::vector<ColumnRule> ColumnRules(const Options& options, const Parents& parents) {
  using enum ColumnRule::Kind;
  const bool copies = SamplerOf(options).copies_rows;
  const bool votes = CategoriesInEffect(options, parents.roles) == Categories::kVote;
  const ColumnRule::Kind vote = options.values == Values::kAny ? kVote : kJointVote;
  std::vector<ColumnRule> rules(parents.roles.size());
  for (size_t column = 0; column < rules.size(); ++column) {
    const Role role = parents.roles[column];
    if (role == Role::kIdentifier) rules[column].kind = kNull;
    if (role == Role::kCategorical && !copies) rules[column].kind = votes ? vote : kNearerParent;
  }
  if (parents.growing.empty() || (copies && NoiseOf(options) == 0)) return rules;
  int64_t feature = 0;
  for (const table::NumericColumn& numeric : parents.space.encoding().numeric) {
    rules[numeric.column] = {kMove, {.feature = feature, .by_noise = copies}};
    feature += numeric.width;
  }
  return rules;
}

// Sets the rules of the columns of a label that is not a class. A class is copied from the base.
absl::Status AddLabelRules(const JobContext& job, const Sampling& sampling,
                           std::vector<ColumnRule>& rules) {
  if (sampling.sampling_table.safe) {
    rules[job.class_counts.classes.column] = {ColumnRule::Kind::kMoveLabel,
                                              {.domains = sampling.label_domains}};
  }
  const std::shared_ptr<const table::LabelSets>& sets = job.class_counts.label_sets;
  if (!sets) return absl::OkStatus();
  ASSIGN_OR_RETURN(table::LabelMatrix matrix, sets->Of(sampling.rows, job.pool()));
  const auto labels = std::make_shared<const ParentLabels>(ParentLabels{sets, std::move(matrix)});
  for (const int column : sets->columns) {
    rules[column] = {.kind = ColumnRule::Kind::kLabelSet, .labels = labels};
  }
  return absl::OkStatus();
}

// Counts each new row for every label that it has, and names all the columns of labels.
void SummarizeLabelSets(const ParentLabels& labels, const SamplingTable& sampling_table,
                        Summary& summary) {
  std::vector<int64_t> uses(labels.matrix.rows());
  for (const ClassSampler& class_sampler : sampling_table.class_samplers) {
    class_sampler.ForEachPass([&](int64_t /*first_row*/, std::span<const int64_t> bases) {
      ThrowIfCancelled();
      for (const int64_t base : bases) ++uses[base];
    });
  }
  for (ClassSummary& each : summary.classes) each.rows_added = 0;
  for (int64_t base = 0; base < std::ssize(uses); ++base) {
    PollCancellation(base);
    for (const int32_t label : labels.Elect(base, sampling_table.neighbors)) {
      summary.classes[label].rows_added += uses[base];
    }
  }
  summary.label = absl::StrJoin(labels.sets->columns, ", ", [&](std::string* out, int column) {
    out->append(summary.columns[column].name);
  });
}

// A row of several classes gets the smallest that grows, or else the smallest.
Plan::Classifier ClassifierOf(const ClassCounts& class_counts) {
  if (!class_counts.find_members) return nullptr;
  std::vector<int32_t> order(class_counts.classes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int32_t c) {
    return std::pair(class_counts.added[c] == 0, class_counts.classes.counts[c]);
  });
  return [order, find = class_counts.find_members](
             const table::Block& block) -> absl::StatusOr<std::vector<int32_t>> {
    ASSIGN_OR_RETURN(const auto members, find(block));
    std::vector<int32_t> classes(block.size(), table::kMissing);
    for (const int32_t c : order) {
      for (const int32_t row : members[c]) classes[row] = c;
    }
    return classes;
  };
}

// What can be refused without the search is refused before it.
absl::StatusOr<Sampling> CheckAndSample(const JobContext& job, const Parents& parents,
                                        std::span<const ColumnRule> rules) {
  RETURN_IF_ERROR(Generator::Check(parents.rows, rules));
  const std::string& row_number = job.options.row_number;
  if (row_number.empty() || !job.options.lineage) return RunSampler(job, parents);
  RETURN_IF_ERROR(ReadRowNumbers(parents.rows, row_number).status());
  ASSIGN_OR_RETURN(Sampling sampling, RunSampler(job, parents));
  // Sampling may have added parents of other classes.
  ASSIGN_OR_RETURN(sampling.sampling_table.source_rows, ReadRowNumbers(sampling.rows, row_number));
  return sampling;
}

Summary Summarize(const JobContext& job, const Parents& parents, const Sampling& sampling,
                  std::span<const ColumnRule> rules, const Removals& removals) {
  const table::Classes& classes = job.class_counts.classes;
  const arrow::Schema& schema = *job.source.schema();
  Summary summary = {.rows_in = job.source.rows(),
                     .rows_unlabelled = classes.unlabelled,
                     .rows_added = std::reduce(sampling.added.begin(), sampling.added.end()),
                     .rows_removed = std::ssize(removals.rows),
                     .label = schema.field(classes.column)->name(),
                     .label_reason = job.class_counts.label_reason,
                     .categories = CategoriesInEffect(job.options, parents.roles),
                     .scaling = ScalingInEffect(job, parents.roles),
                     .bases_searched = sampling.bases_searched,
                     .method = job.options.method,
                     .ratio = job.options.ratio,
                     .runs = sampling.runs};
  for (int c = 0; c < classes.size(); ++c) {
    summary.classes.push_back({.label = classes.names[c],
                               .rows_before = classes.counts[c],
                               .rows_added = sampling.added[c],
                               .rows_removed = removals.by_class[c]});
    if (!job.class_counts.ranges.empty()) summary.classes[c].range = job.class_counts.ranges[c];
  }
  for (size_t g = 0; g < parents.growing.size(); ++g) {
    summary.classes[parents.growing[g].index].method = sampling.samplers[g]->name;
    summary.classes[parents.growing[g].index].k = sampling.k[g];
  }
  for (int column = 0; column < schema.num_fields(); ++column) {
    summary.columns.push_back({schema.field(column)->name(), parents.roles[column]});
    const Interpolation& interpolation = rules[column].interpolation;
    if (interpolation.domains &&
        table::KindOf(*schema.field(column)->type()) != table::Kind::kVector) {
      summary.columns.back().codes = interpolation.domains->Of(interpolation.feature).codes();
    }
  }
  for (const table::MissingCells& cells : parents.space.missing()) {
    summary.columns[cells.column].missing_cells = cells.count;
  }
  return summary;
}

void WarnOfOutcome(const JobContext& job, const Summary& summary) {
  for (const TargetSize& count : job.options.counts) {
    const ClassSummary& stated = summary.classes[*job.class_counts.classes.Find(count.label)];
    if (stated.rows_before <= count.rows) continue;
    job.runtime.Warn(absl::StrCat(ClassNoun(job.options), " ", Quoted(stated.label),
                                  " already has ", stated.rows_before, " rows, more than the ",
                                  count.rows, " asked for, and keeps them"));
  }
}

// Only a label that is a number can have codes.
absl::Status CheckLabelHasNoCode(const ColumnSummary& label) {
  if (label.codes.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "in the label column ", Quoted(label.name), ", ", absl::StrJoin(label.codes, " or "),
      " may be a code and not a measurement, and would be grown as a rare value; if it means that "
      "the label is missing, empty those cells or name it in `missing_values`, and if it is a "
      "measurement, pass `values=any`"));
}

absl::Status CheckNoClassIsEmpty(const Summary& summary) {
  const auto empty = std::ranges::find_if(summary.classes, [](const ClassSummary& each) {
    return each.rows_removed > 0 && each.rows_after() == 0;
  });
  if (empty == summary.classes.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("cleaning would remove every row of class ", Quoted(empty->label),
                   "; leave `clean` out, or accept that with `allow_empty_class`"));
}

// Returns the options with the method that the table itself calls for, if they leave that open.
Options SettleMethod(Options options, const io::Source& source) {
  if (options.method_is_default && options.label.empty() && table::HasLabelSets(source)) {
    options.method = MethodNames(LabelKind::kSet).front();
  }
  return options;
}

absl::StatusOr<ClassCounts> ReadAnyLabel(const io::Source& source, const Options& options,
                                         Runtime& runtime) {
  if (LabelKindOf(options.method) == LabelKind::kClass) {
    return ReadClassCounts(source, options, runtime.BeginPhase(Phase::kRead));
  }
  RETURN_IF_ERROR(Validate(options));
  RETURN_IF_ERROR(CheckTable(source, options));
  ASSIGN_OR_RETURN(ClassCounts class_counts,
                   SamplerOf(options).read_classes(source, options, runtime));
  RETURN_IF_ERROR(class_counts.ChooseHeld(options));
  return class_counts;
}

absl::StatusOr<std::pair<ClassCounts, MemoryEstimate>> Assess(const io::Source& source,
                                                              const Options& options,
                                                              Runtime& runtime) {
  ASSIGN_OR_RETURN(ClassCounts class_counts, ReadAnyLabel(source, options, runtime));
  ASSIGN_OR_RETURN(const MemoryEstimate memory,
                   EstimateMemory(source, options, class_counts, runtime));
  return std::pair(std::move(class_counts), memory);
}

// The estimate judged all rows by the first ones. Adds what `rows` rows of `bytes` take beyond
// that, twice, since they are copied.
absl::Status ReserveForLongRows(int64_t rows, double bytes, const MemoryEstimate& memory,
                                JobContext& job) {
  job.reserved_bytes += 2 * std::max(bytes - rows * memory.row_bytes, 0.0);
  return ReserveMemory(job.runtime, job.reserved_bytes, "oversampling", MemoryAdvice(job.options));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Plan>> MakePlan(std::shared_ptr<const io::Source> source,
                                                     const Options& given, Runtime& runtime,
                                                     WholeFile* file) {
  const Options options = SettleMethod(given, *source);
  ASSIGN_OR_RETURN(auto assessment, Assess(*source, options, runtime));
  auto& [class_counts, memory] = assessment;
  JobContext job = {*class_counts.source, options, class_counts, memory.block_rows, runtime};
  job.reserved_bytes = memory.estimate.host_memory_bytes;
  RETURN_IF_ERROR(
      ReserveMemory(runtime, job.reserved_bytes, "oversampling", MemoryAdvice(options)));

  ASSIGN_OR_RETURN(
      Parents parents,
      Parents::Collect(job, file != nullptr ? CopyingScan(source, job, *file) : nullptr));
  RETURN_IF_ERROR(ReserveForLongRows(parents.rows.size(), parents.rows.bytes(), memory, job));
  RETURN_IF_ERROR(parents.Place(job));
  std::vector<ColumnRule> rules = ColumnRules(options, parents);
  ASSIGN_OR_RETURN(Sampling sampling, CheckAndSample(job, parents, rules));
  for (ColumnRule& rule : rules) {
    if (rule.kind == ColumnRule::Kind::kMove) rule.interpolation.domains = sampling.domains;
  }
  RETURN_IF_ERROR(AddLabelRules(job, sampling, rules));
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kWrite).Report(0));
  ASSIGN_OR_RETURN(
      auto generator,
      Generator::Create(sampling.rows, rules, std::move(sampling.sampling_table), runtime.pool()));
  if (options.clean != Cleaning::kNone) {
    RETURN_IF_ERROR(
        ReserveForLongRows(class_counts.added_rows(), generator->text_bytes(), memory, job));
  }
  ASSIGN_OR_RETURN(const Removals removals, Clean(job, parents, *generator));

  Summary summary = Summarize(job, parents, sampling, rules, removals);
  if (const auto& labels = rules[class_counts.classes.column].labels) {
    SummarizeLabelSets(*labels, generator->sampling_table(), summary);
  }
  if (!kAllowEmptyClass.In(options.fields)) RETURN_IF_ERROR(CheckNoClassIsEmpty(summary));
  RETURN_IF_ERROR(CheckLabelHasNoCode(summary.columns[class_counts.classes.column]));
  WarnOfOutcome(job, summary);
  KeepBitmap keep_bitmap(summary.rows_in + summary.rows_added, removals.rows);
  return AssemblePlan({.source = std::move(source),
                       .label_column = class_counts.classes.column,
                       .generator = std::move(generator),
                       .keep_bitmap = std::move(keep_bitmap),
                       .lineage = options.lineage,
                       .synthetic_only = options.synthetic_only,
                       .classifier = ClassifierOf(class_counts),
                       .summary = std::move(summary)});
}

absl::StatusOr<Estimate> EstimatePlan(const io::Source& source, const Options& options,
                                      Runtime& runtime) {
  ASSIGN_OR_RETURN(const auto assessment, Assess(source, SettleMethod(options, source), runtime));
  return assessment.second.estimate;
}

}  // namespace ballast::resample
