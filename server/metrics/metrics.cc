#include "server/metrics/metrics.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "prometheus/metric_family.h"

#include "base/version.h"
#include "server/scheduler/scheduler.h"

namespace ballast::server {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;
using prometheus::Registry;

// From a tiny job's round trip to a long training.
prometheus::Histogram::BucketBoundaries SecondsBuckets() {
  return {0.001, 0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300, 1800};
}

auto& AddCounters(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

auto& AddGauges(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

auto& AddHistograms(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
}

template <typename Value>
MetricFamily ByDevice(const char* name, const char* help, MetricType type,
                      const std::vector<Scheduler::Usage>& devices,
                      Value Scheduler::Usage::* value) {
  MetricFamily family{.name = name, .help = help, .type = type};
  for (const Scheduler::Usage& device : devices) {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = {{"device", device.info.id}};
    (type == MetricType::Counter ? metric.counter.value : metric.gauge.value) = device.*value;
  }
  return family;
}

}  // namespace

Metrics::Metrics(const Scheduler& scheduler)
    : scheduler_(scheduler),
      jobs_(AddCounters(registry_, "ballast_jobs_total", "Jobs that have finished.")),
      phase_seconds_(AddCounters(registry_, "ballast_phase_seconds_total",
                                 "Time that finished jobs spent in each phase.")),
      rows_read_(AddCounters(registry_, "ballast_rows_read_total",
                             "Input rows of the jobs that succeeded.")),
      rows_added_(
          AddCounters(registry_, "ballast_rows_added_total", "Rows that oversampling has made.")),
      rpcs_(AddCounters(registry_, "ballast_rpcs_total", "Calls that have ended.")),
      rpc_seconds_(AddHistograms(registry_, "ballast_rpc_seconds", "How long calls took.")),
      queue_wait_(AddHistograms(registry_, "ballast_queue_wait_seconds",
                                "How long finished jobs waited for a worker and a device.")
                      .Add({}, SecondsBuckets())),
      queued_jobs_(
          AddGauges(registry_, "ballast_queued_jobs", "Jobs waiting for a worker.").Add({})),
      running_jobs_(AddGauges(registry_, "ballast_running_jobs", "Jobs with a worker.").Add({})),
      uploaded_bytes_(
          AddCounters(registry_, "ballast_uploaded_bytes_total", "Bytes of datasets received.")
              .Add({})),
      downloaded_bytes_(
          AddCounters(registry_, "ballast_downloaded_bytes_total", "Bytes of rows and models sent.")
              .Add({})) {
  AddGauges(registry_, "ballast_build_info", "Always 1; the label gives the release.")
      .Add({{"version", std::string(Version())}})
      .Set(1);
}

void Metrics::SetJobs(int queued, int running) {
  queued_jobs_.Set(queued);
  running_jobs_.Set(running);
}

void Metrics::CountJob(const v1::Job& finished) {
  const std::string outcome = absl::AsciiStrToLower(v1::Job::State_Name(finished.state()));
  jobs_.Add({{"kind", finished.kind()}, {"outcome", outcome}}).Increment();
  for (const auto& [phase, seconds] : finished.phase_seconds()) {
    phase_seconds_.Add({{"kind", finished.kind()}, {"phase", phase}}).Increment(seconds);
    if (phase == PhaseName(Phase::kQueue)) queue_wait_.Observe(seconds);
  }
  if (finished.state() == v1::Job::SUCCEEDED) CountRows(finished);
}

void Metrics::CountRows(const v1::Job& job) {
  // The summaries of the other kinds are empty.
  rows_read_.Add({{"kind", job.kind()}})
      .Increment(job.oversample().rows_in() + job.train().rows() + job.predict().rows());
  rows_added_.Add({}).Increment(job.oversample().rows_added());
}

void Metrics::CountRpc(const std::string& method, absl::StatusCode code, double seconds) {
  rpcs_.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
  rpc_seconds_.Add({{"method", method}}, SecondsBuckets()).Observe(seconds);
}

std::vector<MetricFamily> Metrics::Collect() const {
  using Usage = Scheduler::Usage;
  std::vector<MetricFamily> families = registry_.Collect();
  const std::vector<Usage> devices = scheduler_.usage();
  families.push_back(ByDevice("ballast_device_busy_seconds_total",
                              "Time for which at least one job held the device.",
                              MetricType::Counter, devices, &Usage::busy_seconds));
  families.push_back(ByDevice("ballast_device_jobs", "Jobs that hold the device.",
                              MetricType::Gauge, devices, &Usage::leases));
  families.push_back(ByDevice("ballast_device_leased_bytes", "Memory promised to those jobs.",
                              MetricType::Gauge, devices, &Usage::leased_bytes));
  families.push_back(ByDevice("ballast_device_capacity_bytes", "Memory that jobs may share.",
                              MetricType::Gauge, devices, &Usage::capacity_bytes));
  return families;
}

}  // namespace ballast::server
