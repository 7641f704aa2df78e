#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "prometheus/counter.h"
#include "prometheus/family.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"

#include "ballast/v1/job.pb.h"

namespace ballast::server {

class Scheduler;

// The daemon's Prometheus metrics, which docs/reference/operations.md lists. No label holds a
// caller's text. Thread-safe.
class Metrics {
 public:
  enum class Refusal { kQueueFull, kDraining };

  // The devices' figures are read from `scheduler` at each scrape.
  explicit Metrics(const Scheduler& scheduler);

  // Adds a figure that is read at each scrape: a counter if its name ends in _total, and otherwise
  // a gauge. Not thread-safe.
  void Observe(const char* name, const char* help, std::function<double()> read);

  void CountRefusal(Refusal reason);
  void CountInterruption(bool by_crash);
  void CountRebuild() { rebuilds_.Increment(); }
  void CountJob(const v1::Job& finished);
  void CountRpc(const std::string& method, absl::StatusCode code, double seconds);
  void CountUpload(int64_t bytes) { uploaded_bytes_.Increment(bytes); }
  void CountDownload(int64_t bytes) { downloaded_bytes_.Increment(bytes); }

  // Returns all the metrics in Prometheus's text format.
  std::string Page() const;

 private:
  using Counters = prometheus::Family<prometheus::Counter>;

  struct Observed {
    std::string name;
    std::string help;
    std::function<double()> read;
  };

  void CountRows(const v1::Job& job);

  const Scheduler& scheduler_;
  prometheus::Registry registry_;
  std::vector<Observed> observed_;
  Counters& jobs_;
  Counters& refusals_;
  Counters& interruptions_;
  Counters& phase_seconds_;
  Counters& rows_read_;
  Counters& rows_added_;
  Counters& rpcs_;
  prometheus::Family<prometheus::Histogram>& rpc_seconds_;
  prometheus::Histogram& queue_wait_;
  prometheus::Counter& rebuilds_;
  prometheus::Counter& uploaded_bytes_;
  prometheus::Counter& downloaded_bytes_;
};

}  // namespace ballast::server
