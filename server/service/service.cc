#include "server/service/service.h"

#include <chrono>
#include <exception>
#include <mutex>
#include <utility>

#include "ballast/v1/service.grpc.pb.h"
#include "base/exceptions.h"
#include "base/status_macros.h"
#include "server/jobs/wire_text.h"
#include "server/service/tasks.h"
#include "server/service/transfer.h"

namespace ballast::server {
namespace {

using grpc::ServerContext;

// Abseil's codes are gRPC's, number for number.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), WireText(status.message())};
}

absl::Status CallerGone() { return absl::CancelledError("the caller has gone"); }

// Stops work once its call has ended.
Progress WhileWanted(const ServerContext& context) {
  return Progress([&context, mutex = std::make_shared<std::mutex>()](double /*fraction*/) {
    const std::lock_guard lock(*mutex);  // Only a few threads may poll a call at once.
    return context.IsCancelled() ? CallerGone() : absl::OkStatus();
  });
}

template <typename Message>
absl::Status Reply(absl::StatusOr<Message> result, Message* response) {
  ASSIGN_OR_RETURN(*response, std::move(result));
  return absl::OkStatus();
}

class Service final : public v1::Ballast::Service {
 public:
  explicit Service(ServiceParts parts) : parts_(std::move(parts)) {}

  grpc::Status CreateDataset(ServerContext* /*context*/, const v1::CreateDatasetRequest* request,
                             v1::Dataset* response) override {
    return Handle(__func__, [&] { return Reply(datasets().Create(*request), response); });
  }

  grpc::Status UploadPart(ServerContext* /*context*/,
                          grpc::ServerReader<v1::UploadPartRequest>* reader,
                          v1::PartAttempt* response) override {
    const auto next = [&](v1::UploadPartRequest* message) { return reader->Read(message); };
    const auto count = [&](int64_t bytes) { parts_.metrics.CountUpload(bytes); };
    return Handle(__func__, [&] {
      return Reply(ReceivePart(next, datasets(), parts_.storage.folder, count), response);
    });
  }

  grpc::Status SealDataset(ServerContext* /*context*/, const v1::SealDatasetRequest* request,
                           v1::Dataset* response) override {
    return Handle(__func__, [&] { return Reply(datasets().Seal(*request), response); });
  }

  grpc::Status GetDataset(ServerContext* /*context*/, const v1::GetDatasetRequest* request,
                          v1::Dataset* response) override {
    return Handle(__func__, [&] { return Reply(datasets().Get(request->id()), response); });
  }

  grpc::Status ListDatasets(ServerContext* /*context*/, const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* response) override {
    return Handle(__func__, [&] { return Reply(datasets().List(*request), response); });
  }

  grpc::Status DeleteDataset(ServerContext* /*context*/, const v1::DeleteDatasetRequest* request,
                             v1::DeleteDatasetResponse* /*response*/) override {
    return Handle(__func__, [&] { return datasets().Delete(request->id()); });
  }

  grpc::Status SubmitJob(ServerContext* context, const v1::SubmitJobRequest* request,
                         v1::Job* response) override {
    const auto make = [&](const v1::JobSpec& spec) {
      return MakeTask(spec, parts_.storage, jobs());
    };
    return Handle(__func__, [&] {
      return Reply(request->validate_only()
                       ? jobs().Validate(request->spec(), make, WhileWanted(*context))
                       : jobs().Submit(*request, make),
                   response);
    });
  }

  grpc::Status GetJob(ServerContext* /*context*/, const v1::GetJobRequest* request,
                      v1::Job* response) override {
    return Handle(__func__, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<const Job> job, jobs().Find(request->id()));
      *response = job->Snapshot();
      return absl::OkStatus();
    });
  }

  grpc::Status ListJobs(ServerContext* /*context*/, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Handle(__func__, [&] { return Reply(jobs().List(*request), response); });
  }

  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::Job>* writer) override {
    return Handle(__func__, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<const Job> job, jobs().Find(request->id()));
      return job->Watch(
          [&](const v1::Job& now) { return writer->Write(now) ? absl::OkStatus() : CallerGone(); },
          [&] { return context->IsCancelled() ? CallerGone() : absl::OkStatus(); });
    });
  }

  grpc::Status CancelJob(ServerContext* /*context*/, const v1::CancelJobRequest* request,
                         v1::Job* response) override {
    return Handle(__func__, [&] { return Reply(jobs().Cancel(request->id()), response); });
  }

  grpc::Status DeleteJob(ServerContext* /*context*/, const v1::DeleteJobRequest* request,
                         v1::DeleteJobResponse* /*response*/) override {
    return Handle(__func__, [&] { return jobs().Delete(request->id()); });
  }

  grpc::Status ReadRows(ServerContext* context, const v1::ReadRowsRequest* request,
                        grpc::ServerWriter<v1::ReadResponse>* writer) override {
    return Handle(__func__, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<const Job> job, jobs().Find(request->job_id()));
      ASSIGN_OR_RETURN(const std::shared_ptr<const ResultRows> rows, job->rows());
      return SendRows(*rows, *request, SendTo(*writer), WhileWanted(*context));
    });
  }

  grpc::Status ReadModel(ServerContext* /*context*/, const v1::ReadModelRequest* request,
                         grpc::ServerWriter<v1::ReadResponse>* writer) override {
    return Handle(__func__, [&] {
      ASSIGN_OR_RETURN(const std::shared_ptr<const Job> job, jobs().Find(request->job_id()));
      ASSIGN_OR_RETURN(const std::shared_ptr<const StoredFile> model, job->model());
      return SendFile(*model, request->offset(), SendTo(*writer));
    });
  }

  grpc::Status GetServerInfo(ServerContext* /*context*/,
                             const v1::GetServerInfoRequest* /*request*/,
                             v1::ServerInfo* response) override {
    return Handle(__func__, [&] {
      *response = parts_.describe();
      return absl::OkStatus();
    });
  }

 private:
  Datasets& datasets() const { return parts_.storage.datasets; }
  Jobs& jobs() const { return parts_.jobs; }

  grpc::Status Handle(const char* method, const std::function<absl::Status()>& handler) const {
    const auto start = std::chrono::steady_clock::now();
    const absl::Status status = Guarded(handler);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    parts_.metrics.CountRpc(method, status.code(), elapsed.count());
    return ToGrpc(status);
  }

  static absl::Status Guarded(const std::function<absl::Status()>& handler) {
    try {
      return handler();
    } catch (...) {
      return ExceptionToStatus(std::current_exception());
    }
  }

  Send SendTo(grpc::ServerWriter<v1::ReadResponse>& writer) const {
    return [this, &writer](const v1::ReadResponse& response) {
      if (!writer.Write(response)) return CallerGone();
      parts_.metrics.CountDownload(response.chunk().size());
      return absl::OkStatus();
    };
  }

  const ServiceParts parts_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(ServiceParts parts) {
  return std::make_unique<Service>(std::move(parts));
}

}  // namespace ballast::server
