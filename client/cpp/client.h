#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "ballast/v1/dataset.pb.h"
#include "ballast/v1/job.pb.h"
#include "ballast/v1/server_info.pb.h"
#include "client/cpp/options.h"

namespace ballast::client {

class Connection;

// How a caller follows an upload or a download, and stops it.
struct Transfer {
  // Takes the bytes moved so far, and their total if that is known. Calls may come from any thread.
  std::function<void(int64_t bytes, std::optional<int64_t> total)> on_progress;
  // Makes the transfer return Cancelled.
  std::stop_token stop;
};

// Takes a download's bytes, in order and once each. An error stops the download, which returns it.
// The bytes are whole only if the download returns OK.
using ByteSink = std::function<absl::Status(std::string_view)>;

// A connection to one ballastd. Thread-safe, and cheap to copy.
//
// A call that the connection breaks, or that finds the daemon full or restarting, is repeated or
// resumed for as long as Options::patience allows, and then returns Unavailable. Other errors are
// the daemon's, or name a local file.
class Client {
 public:
  // `address` is HOST:PORT or unix:PATH. Unavailable if no daemon answers there. Behind a load
  // balancer, the client keeps to the daemon that it reaches first.
  static absl::StatusOr<Client> Connect(const std::string& address, const Options& options = {});

  // A client of the daemon that holds a job, which behind a load balancer may be another than this
  // one: the job's id then names it. Unavailable if that daemon is not reached.
  absl::StatusOr<Client> ForJob(const std::string& id) const;

  // As it was on connecting.
  const v1::ServerInfo& server_info() const;

  // Uploads a file, a pipe, or a folder's files in parallel, and returns the sealed dataset. A
  // failure leaves no dataset. FailedPrecondition if the file or the folder changes meanwhile.
  absl::StatusOr<v1::Dataset> Upload(const std::filesystem::path& path,
                                     const Transfer& transfer = {}) const;
  // The same for the rest of an open file, which stays open. `name` hints at its format and stands
  // for it in messages. A pipe's bytes are kept under $TMPDIR until the daemon has them all.
  absl::StatusOr<v1::Dataset> Upload(int fd, const std::string& name,
                                     const Transfer& transfer = {}) const;
  absl::Status DeleteDataset(const std::string& id) const;

  // Queues one job, however often the call has to be repeated.
  absl::StatusOr<v1::Job> SubmitJob(const v1::JobSpec& spec) const;
  absl::StatusOr<v1::Job> GetJob(const std::string& id) const;
  // Newest first.
  absl::StatusOr<std::vector<v1::Job>> ListJobs() const;
  // Shows `on_change` each state of the job and returns the last, whether or not it succeeded: see
  // JobStatus. `stop` makes this return Cancelled, and leaves the job running.
  absl::StatusOr<v1::Job> WatchJob(const std::string& id,
                                   const std::function<void(const v1::Job&)>& on_change = {},
                                   const std::stop_token& stop = {}) const;
  // Returns without waiting for the job to stop.
  absl::StatusOr<v1::Job> CancelJob(const std::string& id) const;
  absl::Status DeleteJob(const std::string& id) const;
  // Frees a finished job's rows or model, and its input. The job can still be described.
  absl::Status DeleteResult(const std::string& job_id) const;

  // Download a job's result. DataLoss if the bytes do not match the daemon's checksum.
  absl::Status ReadRows(const std::string& job_id, const v1::ReadRowsRequest::File& file,
                        const ByteSink& sink, const Transfer& transfer = {}) const;
  absl::Status ReadModel(const std::string& job_id, const ByteSink& sink,
                         const Transfer& transfer = {}) const;
  absl::Status ReadModel(v1::ReadModelRequest request, const ByteSink& sink,
                         const Transfer& transfer = {}) const;

 private:
  explicit Client(std::shared_ptr<const Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<const Connection> connection_;
};

// Returns whether the job has succeeded, failed or been cancelled.
bool IsFinished(const v1::Job& job);

// The job's error, or OK if it has none.
absl::Status JobStatus(const v1::Job& job);

}  // namespace ballast::client
