#include "client/cpp/client.h"

#include <random>
#include <utility>

#include "absl/strings/str_format.h"

#include "base/status_macros.h"
#include "client/cpp/connection.h"

namespace ballast::client {
namespace {

std::string NewRequestId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(), random());
}

}  // namespace

absl::StatusOr<Client> Client::Connect(const std::string& address, const Options& options) {
  ASSIGN_OR_RETURN(auto connection, Connection::Open(address, options));
  return Client(std::move(connection));
}

absl::StatusOr<Client> Client::ForJob(const std::string& id) const {
  const size_t at = id.find('@');
  if (at == std::string::npos) return *this;
  const std::string advertised = id.substr(at + 1);
  // A daemon keeps its jobs when it moves to another address.
  if (advertised == server_info().address() || !absl::IsNotFound(GetJob(id).status())) return *this;
  ASSIGN_OR_RETURN(auto connection, connection_->OpenReplica(advertised));
  return Client(std::move(connection));
}

const v1::ServerInfo& Client::server_info() const { return connection_->server_info(); }

absl::Status Client::DeleteDataset(const std::string& id) const {
  return connection_->Delete(&Connection::Stub::DeleteDataset, id);
}

absl::StatusOr<v1::Job> Client::SubmitJob(const v1::JobSpec& spec) const {
  v1::SubmitJobRequest request;
  *request.mutable_spec() = spec;
  request.set_request_id(NewRequestId());
  return connection_->Call(&Connection::Stub::SubmitJob, request);
}

absl::StatusOr<v1::Job> Client::GetJob(const std::string& id) const {
  return connection_->Call(&Connection::Stub::GetJob, RequestFor<v1::GetJobRequest>(id));
}

absl::StatusOr<std::vector<v1::Job>> Client::ListJobs() const {
  std::vector<v1::Job> jobs;
  v1::ListJobsRequest request;
  do {
    ASSIGN_OR_RETURN(v1::ListJobsResponse page,
                     connection_->Call(&Connection::Stub::ListJobs, request));
    for (v1::Job& job : *page.mutable_jobs()) jobs.push_back(std::move(job));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return jobs;
}

absl::StatusOr<v1::Job> Client::WatchJob(const std::string& id,
                                         const std::function<void(const v1::Job&)>& on_change,
                                         const std::stop_token& stop) const {
  const auto request = RequestFor<v1::WatchJobRequest>(id);
  v1::Job job;
  RETURN_IF_ERROR(connection_->Retry(stop, [&](Attempt& attempt) -> absl::Status {
    const auto reader = connection_->stub().WatchJob(attempt.context(), request);
    for (v1::Job update; reader->Read(&update);) {
      attempt.Advance();
      job.Swap(&update);
      if (on_change) on_change(job);
    }
    const absl::Status status = FromGrpc(reader->Finish());
    if (IsFinished(job)) return absl::OkStatus();
    return status.ok() ? absl::InternalError(
                             "the daemon stopped reporting on the job before the job had finished")
                       : status;
  }));
  return job;
}

absl::StatusOr<v1::Job> Client::CancelJob(const std::string& id) const {
  return connection_->Call(&Connection::Stub::CancelJob, RequestFor<v1::CancelJobRequest>(id));
}

absl::Status Client::DeleteJob(const std::string& id) const {
  return connection_->Delete(&Connection::Stub::DeleteJob, id);
}

absl::Status Client::DeleteResult(const std::string& job_id) const {
  auto request = RequestFor<v1::DeleteJobRequest>(job_id);
  request.set_result_only(true);
  return connection_->Call(&Connection::Stub::DeleteJob, request).status();
}

bool IsFinished(const v1::Job& job) {
  return job.state() == v1::Job::SUCCEEDED || job.state() == v1::Job::FAILED ||
         job.state() == v1::Job::CANCELLED;
}

absl::Status JobStatus(const v1::Job& job) {
  return {static_cast<absl::StatusCode>(job.error().code()), job.error().message()};
}

}  // namespace ballast::client
