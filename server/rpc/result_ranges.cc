#include "server/rpc/result_ranges.h"

#include <cstdint>
#include <limits>
#include <map>
#include <utility>

namespace ballast::server {
namespace {

using Range = v1::PlanStep::Range;

Range MakeRange(int job, int64_t begin, int64_t end) {
  Range range;
  range.set_job(job);
  range.set_begin_row(begin);
  range.set_end_row(end);
  return range;
}

absl::Status SharesDoNotFit() {
  return absl::FailedPreconditionError(
      "the shares of the search do not fit together; every daemon must run the same release, and "
      "be sent the same rows in the same order");
}

}  // namespace

std::vector<Range> RangesInTurn(const v1::PlanOutcome& run) {
  std::vector<Range> ranges;
  for (int job = 0; job < run.summaries_size(); ++job) {
    const int64_t rows = run.summaries(job).rows_out();
    if (rows > 0) ranges.push_back(MakeRange(job, 0, rows));
  }
  return ranges;
}

absl::StatusOr<std::vector<Range>> RangesOfShares(const v1::PlanOutcome& run) {
  std::multimap<int64_t, Range> by_position;
  for (int job = 0; job < run.summaries_size(); ++job) {
    const v1::OversampleSummary& summary = run.summaries(job);
    int64_t left = summary.rows_out();
    for (const v1::OversampleSummary::Run& each : summary.runs()) {
      if (each.rows() < 1 || each.rows() > left) return SharesDoNotFit();
      const int64_t begin = summary.rows_out() - left;
      by_position.emplace(each.position(), MakeRange(job, begin, begin + each.rows()));
      left -= each.rows();
    }
    if (left != 0) return SharesDoNotFit();
  }
  std::vector<Range> ranges;
  int64_t next = 0;
  for (auto& [position, range] : by_position) {
    const int64_t rows = range.end_row() - range.begin_row();
    if (position != next || rows > std::numeric_limits<int64_t>::max() - next) {
      return SharesDoNotFit();
    }
    next += rows;
    ranges.push_back(std::move(range));
  }
  return ranges;
}

}  // namespace ballast::server
