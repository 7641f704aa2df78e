#include "core/resample/noise.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "core/resample/methods/sampler.h"
#include "core/table/features/matrix_columns.h"
#include "core/table/features/statistics.h"

namespace ballast::resample {
namespace {

// The deviation of the cells of a column that are neither missing nor codes.
double DeviationWithoutCodes(const table::MatrixColumns::Column& column, const Domain& domain,
                             ThreadPool& pool) {
  std::vector<double> cells(domain.IsCode(0) ? 0 : column.zeros);
  std::ranges::copy_if(column.cells, std::back_inserter(cells),
                       [&](double cell) { return !std::isnan(cell) && !domain.IsCode(cell); });
  const auto matrix = kernels::MatrixView::Dense(cells.data(), cells.size(), 1);
  return table::Summarize(matrix, table::Medians::kWhereMissing, pool).front().deviation;
}

}  // namespace

void AddNoise(const JobContext& job, const Parents& parents, const GrowingClass& growing,
              double scale, const Domains* domains, const table::Matrix& numbers,
              ClassSampler& class_sampler) {
  const double width = parents.space.encoding().numeric_width();
  if (width == 0) return;
  const double bandwidth =
      SamplerOf(job.options).copies_rows
          ? std::pow(4 / ((width + 2) * job.class_counts.labelled_rows()), 1 / (width + 4))
          : 1;
  const auto set_noise = [&](int32_t feature, double deviation) {
    class_sampler.SetNoise(feature, deviation * bandwidth * scale);
  };
  const Subset points(parents.points, growing.members, job.pool());
  for (const table::ColumnStatistics& feature :
       table::Summarize(points.View().values, table::Medians::kWhereMissing, job.pool())) {
    set_noise(feature.column, feature.deviation * parents.space.Unit(feature.column));
  }
  if (domains == nullptr) return;
  const table::Matrix own = table::Matrix::Take(numbers.view(), growing.members, job.pool());
  std::mutex mutex;
  table::MatrixColumns(own.view())
      .ForEach(job.pool(), [&](const table::MatrixColumns::Column& column) {
        const Domain& domain = domains->Of(column.index);
        if (domain.codes().empty()) return;
        const double deviation = DeviationWithoutCodes(column, domain, job.pool());
        const std::lock_guard lock(mutex);
        set_noise(column.index, deviation);
      });
}

}  // namespace ballast::resample
