#include "core/resample/methods/sampling.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/methods/base_selection.h"
#include "core/resample/neighbors/cross_class_neighbors.h"
#include "core/resample/neighbors/within_class_neighbors.h"
#include "core/table/features/extract.h"
#include "core/table/features/matrix_columns.h"
#include "core/table/features/statistics.h"

namespace ballast::resample {
namespace {

// The rows of the source with these ascending numbers.
absl::Status AppendSourceRows(const Job& job, const std::vector<int64_t>& numbers,
                              table::Rows& rows) {
  if (numbers.empty()) return absl::OkStatus();
  const io::ScanOptions range = {.begin_row = numbers.front(),
                                 .end_row = numbers.back() + 1,
                                 .progress = job.runtime.BeginPhase(Phase::kRead)};
  auto next = numbers.begin();
  return job.source.Scan(range, [&](const io::Batch& batch) -> absl::Status {
    const table::Block whole = {batch.data, batch.first_row};
    std::vector<int32_t> positions;
    for (; next != numbers.end() && *next < batch.first_row + whole.size(); ++next) {
      positions.push_back(*next - batch.first_row);
    }
    ASSIGN_OR_RETURN(table::Block picked, whole.Take(positions));
    rows.Append(std::move(picked));
    return rows.CheckMemory(job.runtime.host_memory_limit());
  });
}

// The deviation of the cells of a column that are neither missing nor codes.
double DeviationWithoutCodes(const table::MatrixColumns::Column& column, const Domain& domain,
                             ThreadPool& pool) {
  std::vector<double> cells(domain.IsCode(0) ? 0 : column.zeros);
  std::ranges::copy_if(column.cells, std::back_inserter(cells),
                       [&](double cell) { return !std::isnan(cell) && !domain.IsCode(cell); });
  const auto matrix = kernels::MatrixView::Dense(cells.data(), cells.size(), 1);
  return table::Summarize(matrix, table::Medians::kWhereMissing, pool).front().deviation;
}

class Grower {
 public:
  Grower(const Job& job, const Parents& parents)
      : job_(job),
        parents_(parents),
        growth_{.recipe = {.source_rows = parents.source_rows, .classes = parents.classes},
                .rows = parents.rows},
        wanted_(parents.classes.size()) {}

  absl::StatusOr<Growth> Run() && {
    if (job_.options.method == Method::kRandom || parents_.growing.empty()) {
      RETURN_IF_ERROR(Copy());
    } else if (parents_.HasFeatures()) {
      RETURN_IF_ERROR(Interpolate());
      RETURN_IF_ERROR(job_.runtime.BeginPhase(Phase::kWrite).Report(0));
      RETURN_IF_ERROR(LearnDomains(/*bounded=*/job_.options.method == Method::kSvm).status());
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat(MethodName(job_.options.method),
                       " needs distances, and no column is a feature; name some with --numeric or "
                       "--categorical, or copy rows with --method random"));
    }
    return std::move(growth_);
  }

 private:
  const std::string& LabelOf(const GrowingClass& growing) const {
    return job_.census.classes.names[growing.index];
  }

  Brood& AddBrood(const GrowingClass& growing, Method method, std::vector<Stratum> strata) {
    growth_.methods.push_back(method);
    return growth_.recipe.broods.emplace_back(Random(job_.options.seed, LabelOf(growing)),
                                              std::move(strata), job_.census.added[growing.index]);
  }

  // Returns the numbers that they were learnt from, or none if no domains are needed.
  absl::StatusOr<table::Matrix> LearnDomains(bool bounded) {
    const table::FeatureEncoding& encoding = parents_.space.encoding();
    if (job_.options.values == Values::kAny || encoding.numeric.empty()) return table::Matrix();
    ASSIGN_OR_RETURN(table::Features raw,
                     table::ExtractNumbers(encoding, growth_.rows, job_.pool()));
    growth_.domains = std::make_shared<const Domains>(raw.numbers.view(), bounded, job_.pool());
    return std::move(raw.numbers);
  }

  absl::Status Copy() {
    growth_.recipe.neighbors = NeighborLists(parents_.classes.size(), 0);
    table::Matrix numbers;
    if (job_.options.shrinkage > 0) {
      ASSIGN_OR_RETURN(numbers, LearnDomains(/*bounded=*/true));
    }
    for (const GrowingClass& growing : parents_.growing) {
      Brood& brood = AddBrood(growing, Method::kRandom, {{.bases = growing.members}});
      if (job_.options.shrinkage > 0) AddNoise(growing, numbers, brood);
      growth_.k.push_back(0);
    }
    return absl::OkStatus();
  }

  // Silverman's rule, with the rows of all classes for its sample size, as imbalanced-learn has it.
  void AddNoise(const GrowingClass& growing, const table::Matrix& numbers, Brood& brood) const {
    const double width = parents_.space.encoding().numeric_width();
    if (width == 0) return;
    const double bandwidth =
        std::pow(4 / ((width + 2) * job_.census.labelled_rows()), 1 / (width + 4));
    const auto set_noise = [&](int32_t feature, double deviation) {
      brood.SetNoise(feature, deviation * bandwidth * job_.options.shrinkage);
    };
    const Subset points(parents_.points, growing.members, job_.pool());
    for (const table::Summary& feature :
         table::Summarize(points.View().values, table::Medians::kWhereMissing, job_.pool())) {
      set_noise(feature.column, feature.deviation * parents_.space.Unit(feature.column));
    }
    if (!growth_.domains) return;
    const table::Matrix own = table::Matrix::Take(numbers.view(), growing.members, job_.pool());
    std::mutex mutex;
    table::MatrixColumns(own.view())
        .ForEach(job_.pool(), [&](const table::MatrixColumns::Column& column) {
          const Domain& domain = growth_.domains->Of(column.index);
          if (domain.codes().empty()) return;
          const double deviation = DeviationWithoutCodes(column, domain, job_.pool());
          const std::lock_guard lock(mutex);
          set_noise(column.index, deviation);
        });
  }

  absl::Status Interpolate() {
    ASSIGN_OR_RETURN(std::vector<Selection> selections, Select());
    for (size_t c = 0; c < selections.size(); ++c) Adopt(parents_.growing[c], selections[c]);

    const int k = std::min<int64_t>(job_.options.k, job_.census.labelled_rows() - 1);
    NeighborLists& lists = growth_.recipe.neighbors = NeighborLists(wanted_.size(), k);
    if (job_.options.method == Method::kBorderline2) RETURN_IF_ERROR(LinkAcrossClasses());
    surroundings_.reset();
    RETURN_IF_ERROR(
        SearchPools(job_.runtime, parents_.points, pools_, wanted_, k,
                    [&](int64_t base, std::span<const int64_t> neighbors, double /*radius*/) {
                      for (const int64_t other : neighbors) lists.Append(base, other);
                    }));
    for (size_t c = 0; c < selections.size(); ++c) {
      growth_.k.push_back(ReviewK(parents_.growing[c], growth_.methods[c]));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Selection>> Select() {
    const Options& options = job_.options;
    if (options.method == Method::kSmote) return std::vector<Selection>(parents_.growing.size());
    if (options.method == Method::kKMeans) return SelectClusters(job_, parents_);
    ASSIGN_OR_RETURN(surroundings_, Surroundings::Find(job_, parents_));
    const bool adasyn = options.method == Method::kAdasyn;
    ASSIGN_OR_RETURN(const std::vector<Company> companies,
                     surroundings_->Companies(job_, parents_, adasyn ? options.k : options.m));
    if (adasyn) return SelectAdasyn(parents_, companies);
    if (options.method == Method::kSvm) return SelectSupportVectors(job_, parents_, companies);
    return SelectBorderline(parents_, companies);
  }

  // Makes the class's brood, and the pools in which its bases will find their neighbours.
  void Adopt(const GrowingClass& growing, Selection& selection) {
    Method method = job_.options.method;
    if (selection.strata.empty()) {
      if (method != Method::kSmote) {
        job_.runtime.Warn(absl::StrCat(MethodName(method), " finds no row of class ",
                                       Quoted(LabelOf(growing)),
                                       " to start from, so plain SMOTE makes its new rows"));
      }
      method = Method::kSmote;
      selection = {.strata = {{.bases = growing.members}}};
    }
    if (selection.confined) {
      for (const Stratum& stratum : selection.strata) AddPools(stratum.bases, growing);
    } else if (method != Method::kBorderline2) {
      AddPools(growing.members, growing);
    }
    for (const int64_t base : AddBrood(growing, method, std::move(selection.strata)).UsedBases()) {
      wanted_[base] = true;
    }
  }

  void AddPools(const Members& members, const GrowingClass& growing) {
    for (Members& part : SplitBy(members, parents_.points.groups)) {
      pools_.push_back({std::move(part), growing.code_penalty});
    }
  }

  // Borderline 2's neighbours are of any class. Those that are not parents are fetched.
  absl::Status LinkAcrossClasses() {
    Recipe& recipe = growth_.recipe;
    Members bases;
    for (size_t c = 0; c < recipe.broods.size(); ++c) {
      if (growth_.methods[c] != Method::kBorderline2) continue;
      std::ranges::copy(recipe.broods[c].UsedBases(), std::back_inserter(bases));
    }
    const int k = recipe.neighbors.k();
    std::vector<int64_t> guests;
    for (const int64_t base : bases) {
      std::ranges::copy_if(surroundings_->Nearest(base, k), std::back_inserter(guests),
                           [&](int64_t row) { return !parents_.Find(row); });
    }
    std::ranges::sort(guests);
    guests.erase(std::ranges::unique(guests).begin(), guests.end());

    for (const int64_t base : bases) {
      for (const int64_t row : surroundings_->Nearest(base, k)) {
        const int64_t guest = std::ranges::lower_bound(guests, row) - guests.begin();
        recipe.neighbors.Append(base, parents_.Find(row).value_or(wanted_.size() + guest));
      }
    }
    recipe.source_rows.insert(recipe.source_rows.end(), guests.begin(), guests.end());
    recipe.classes.resize(recipe.source_rows.size(), table::kUnseen);
    return AppendSourceRows(job_, guests, growth_.rows);
  }

  // Returns the most neighbours that a base of the class has, and warns if any has fewer than k.
  int ReviewK(const GrowingClass& growing, Method method) const {
    int fewest = job_.options.k;
    int most = 0;
    for (const int64_t parent : growing.members) {
      if (!wanted_[parent]) continue;
      const int count = growth_.recipe.neighbors.Of(parent).size();
      fewest = std::min(fewest, count);
      most = std::max(most, count);
    }
    if (fewest == job_.options.k) return most;
    const std::string name = absl::StrCat("class ", Quoted(LabelOf(growing)));
    job_.runtime.Warn(
        method == Method::kBorderline2
            ? absl::StrCat(name, " finds its neighbours in the whole table, which has ",
                           TooFewRows(job_.census.labelled_rows(), fewest))
            : absl::StrCat(name, " has ", TooFewRows(growing.members.size(), fewest)));
    return most;
  }

  std::string TooFewRows(int64_t rows, int k) const {
    if (rows == 1) return "only 1 row, so its new rows are copies";
    if (job_.options.group.empty()) {
      return absl::StrCat("only ", rows, " rows, so k is ", k, " instead of ", job_.options.k);
    }
    return absl::StrCat("groups of ", job_.options.k, " rows or fewer, in which k is smaller",
                        k == 0 ? " and a lone row is copied" : "");
  }

  const Job& job_;
  const Parents& parents_;
  Growth growth_;
  std::vector<bool> wanted_;  // For each parent, whether it is a base.
  std::vector<Pool> pools_;
  std::optional<Surroundings> surroundings_;
};

}  // namespace

absl::StatusOr<Growth> Grow(const Job& job, const Parents& parents) {
  return Grower(job, parents).Run();
}

}  // namespace ballast::resample
