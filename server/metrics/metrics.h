#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "prometheus/collectable.h"
#include "prometheus/counter.h"
#include "prometheus/family.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"

#include "ballast/v1/job.pb.h"

namespace ballast::server {

class Scheduler;

// The daemon's Prometheus metrics, which docs/operations.md lists. No label holds a caller's text.
// Thread-safe.
class Metrics final : public prometheus::Collectable {
 public:
  // The devices' figures are read from `scheduler` at each scrape.
  explicit Metrics(const Scheduler& scheduler);

  void SetJobs(int queued, int running);
  void CountJob(const v1::Job& finished);
  void CountRpc(const std::string& method, absl::StatusCode code, double seconds);
  void CountUpload(int64_t bytes) { uploaded_bytes_.Increment(bytes); }
  void CountDownload(int64_t bytes) { downloaded_bytes_.Increment(bytes); }

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  using Counters = prometheus::Family<prometheus::Counter>;

  void CountRows(const v1::Job& job);

  const Scheduler& scheduler_;
  prometheus::Registry registry_;
  Counters& jobs_;
  Counters& phase_seconds_;
  Counters& rows_read_;
  Counters& rows_added_;
  Counters& rpcs_;
  prometheus::Family<prometheus::Histogram>& rpc_seconds_;
  prometheus::Histogram& queue_wait_;
  prometheus::Gauge& queued_jobs_;
  prometheus::Gauge& running_jobs_;
  prometheus::Counter& uploaded_bytes_;
  prometheus::Counter& downloaded_bytes_;
};

}  // namespace ballast::server
