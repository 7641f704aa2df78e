#include "server/metrics/metrics.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "prometheus/gauge.h"
#include "prometheus/metric_family.h"
#include "prometheus/text_serializer.h"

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
    if (!device.same_as.empty()) continue;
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
      refusals_(AddCounters(registry_, "ballast_jobs_refused_total",
                            "Submissions that were told to try again later.")),
      interruptions_(AddCounters(registry_, "ballast_jobs_interrupted_total",
                                 "Jobs that were running when the last daemon ended.")),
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
      rebuilds_(AddCounters(registry_, "ballast_results_rebuilt_total",
                            "Results that a reader wanted once they had left memory.")
                    .Add({})),
      uploaded_bytes_(
          AddCounters(registry_, "ballast_uploaded_bytes_total", "Bytes of datasets received.")
              .Add({})),
      downloaded_bytes_(
          AddCounters(registry_, "ballast_downloaded_bytes_total", "Bytes of rows and models sent.")
              .Add({})) {
  AddGauges(registry_, "ballast_build_info", "Always 1; the label gives the release.")
      .Add({{"version", std::string(Version())}})
      .Set(1);
  // A series that first appears above zero shows no increase.
  for (const char* reason : {"queue_full", "draining"}) refusals_.Add({{"reason", reason}});
  for (const char* cause : {"crash", "stop"}) interruptions_.Add({{"cause", cause}});
  const auto* kinds = v1::JobSpec::descriptor()->FindOneofByName("kind");
  for (int i = 0; i < kinds->field_count(); ++i) {
    for (const char* outcome : {"succeeded", "failed", "cancelled"}) {
      jobs_.Add({{"kind", std::string(kinds->field(i)->name())}, {"outcome", outcome}});
    }
  }
  rows_added_.Add({});
}

void Metrics::Observe(const char* name, const char* help, std::function<double()> read) {
  observed_.push_back({name, help, std::move(read)});
}

void Metrics::CountRefusal(Refusal reason) {
  refusals_.Add({{"reason", reason == Refusal::kQueueFull ? "queue_full" : "draining"}})
      .Increment();
}

void Metrics::CountInterruption(bool by_crash) {
  interruptions_.Add({{"cause", by_crash ? "crash" : "stop"}}).Increment();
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
      .Increment(job.oversample().rows_in() + job.train().rows() + job.predict().rows() +
                 job.evaluate().rows() + job.inspect().rows() + job.scale().rows() +
                 job.tune().validation().rows());
  rows_added_.Add({}).Increment(job.oversample().rows_added());
}

void Metrics::CountRpc(const std::string& method, absl::StatusCode code, double seconds) {
  rpcs_.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
  rpc_seconds_.Add({{"method", method}}, SecondsBuckets()).Observe(seconds);
}

std::string Metrics::Page() const {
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
  for (const auto& [name, help, read] : observed_) {
    const auto type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    prometheus::ClientMetric metric;
    metric.counter.value = metric.gauge.value = read();
    families.push_back({.name = name, .help = help, .type = type, .metric = {metric}});
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace ballast::server
