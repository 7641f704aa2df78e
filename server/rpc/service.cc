#include "server/rpc/service.h"

#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include "ballast/v1/service.grpc.pb.h"
#include "base/cancellation.h"
#include "base/exceptions.h"
#include "base/status_macros.h"
#include "server/convert/wire_text.h"
#include "server/log/log.h"
#include "server/rpc/heartbeat.h"
#include "server/rpc/planner.h"
#include "server/rpc/transfer.h"
#include "server/rpc/undersampling_planner.h"

namespace ballast::server {
namespace {

using grpc::ServerContext;
using Stream = StreamTracker::Stream;

// Abseil's codes are gRPC's, number for number.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), WireText(status.message())};
}

// Returns whether the daemon turned the call away, as opposed to finding fault with it.
bool IsRefusal(const absl::Status& status) {
  return absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
         absl::IsResourceExhausted(status) || absl::IsUnavailable(status);
}

absl::Status CallerGone() { return absl::CancelledError("the caller has disconnected"); }

// Stops work once its call has ended.
Progress UntilCallEnds(const ServerContext& context) {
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

// What a handler knows of its call.
struct Call {
  ServerContext& context;
  std::string caller;

  absl::Status CheckCallActive() const {
    return context.IsCancelled() ? CallerGone() : absl::OkStatus();
  }
  // A report shows some of the job's data, so an administrator does not get another's.
  v1::Job Visible(v1::Job job) const {
    if (job.caller() != caller) job.clear_report();
    return job;
  }
};

class Service final : public v1::Ballast::Service {
 public:
  explicit Service(ServiceDependencies deps) : deps_(std::move(deps)) {}

  grpc::Status CreateDataset(ServerContext* context, const v1::CreateDatasetRequest* request,
                             v1::Dataset* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      RETURN_IF_ERROR(jobs().CheckAccepting());
      return Reply(datasets().Create(call.caller, *request), response);
    });
  }

  grpc::Status UploadPart(ServerContext* context, grpc::ServerReader<v1::UploadPartRequest>* reader,
                          v1::PartAttempt* response) override {
    return Transfer(__func__, context, [&](const Call& call, Stream& stream) {
      RETURN_IF_ERROR(jobs().CheckAccepting());
      const auto next = [&](v1::UploadPartRequest* message) {
        return stream.Await([&] { return reader->Read(message); });
      };
      const auto count = [&](int64_t bytes) { deps_.metrics.CountUpload(bytes); };
      return Reply(ReceivePart(call.caller, next, datasets(), count), response);
    });
  }

  grpc::Status SealDataset(ServerContext* context, const v1::SealDatasetRequest* request,
                           v1::Dataset* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      return Reply(datasets().Seal(call.caller, *request), response);
    });
  }

  grpc::Status GetDataset(ServerContext* context, const v1::GetDatasetRequest* request,
                          v1::Dataset* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      return Reply(datasets().Get(call.caller, request->id()), response);
    });
  }

  grpc::Status ListDatasets(ServerContext* context, const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      return Reply(datasets().List(call.caller, *request), response);
    });
  }

  grpc::Status DeleteDataset(ServerContext* context, const v1::DeleteDatasetRequest* request,
                             v1::DeleteDatasetResponse* /*response*/) override {
    return Handle(__func__, context,
                  [&](const Call& call) { return datasets().Delete(call.caller, request->id()); });
  }

  grpc::Status SubmitJob(ServerContext* context, const v1::SubmitJobRequest* request,
                         v1::Job* response) override {
    if (request->validate_only()) {
      return Transfer(__func__, context, [&](const Call& call, Stream& stream) {
        const CancellationScope scope(stream.stop_token());
        return Reply(jobs().Validate(call.caller, request->spec(), UntilCallEnds(*context)),
                     response);
      });
    }
    return Handle(__func__, context, [&](const Call& call) {
      return Reply(jobs().Submit(call.caller, *request), response);
    });
  }

  grpc::Status GetJob(ServerContext* context, const v1::GetJobRequest* request,
                      v1::Job* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      ASSIGN_OR_RETURN(const auto job, jobs().FindToManage(call.caller, request->id()));
      *response = call.Visible(job->Snapshot());
      return absl::OkStatus();
    });
  }

  grpc::Status ListJobs(ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      return Reply(jobs().List(call.caller, *request), response);
    });
  }

  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::Job>* writer) override {
    const auto watch = [&](const Call& call, Stream& stream) {
      ASSIGN_OR_RETURN(const auto job, jobs().FindToManage(call.caller, request->id()));
      return job->Watch(
          [&](const v1::Job& now) { return Write(stream, *writer, call.Visible(now)); },
          [&] { return call.CheckCallActive(); });
    };
    return Transfer(__func__, context, watch, /*moves_data=*/false);
  }

  grpc::Status CancelJob(ServerContext* context, const v1::CancelJobRequest* request,
                         v1::Job* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      ASSIGN_OR_RETURN(v1::Job job, jobs().Cancel(call.caller, request->id()));
      *response = call.Visible(std::move(job));
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteJob(ServerContext* context, const v1::DeleteJobRequest* request,
                         v1::DeleteJobResponse* /*response*/) override {
    return Handle(__func__, context, [&](const Call& call) {
      return request->result_only() ? jobs().DeleteResult(call.caller, request->id())
                                    : jobs().Delete(call.caller, request->id());
    });
  }

  grpc::Status ReadRows(ServerContext* context, const v1::ReadRowsRequest* request,
                        grpc::ServerWriter<v1::ReadResponse>* writer) override {
    return Transfer(__func__, context, [&](const Call& call, Stream& stream) {
      ASSIGN_OR_RETURN(const auto job, jobs().Find(call.caller, request->job_id()));
      Heartbeat heartbeat(SendTo(stream, *writer));
      ASSIGN_OR_RETURN(const std::shared_ptr<const ResultRows> rows,
                       jobs().results().Rows(job, /*same_bytes=*/request->file().offset() > 0,
                                             [&] { return call.CheckCallActive(); }));
      const CancellationScope scope(stream.stop_token());
      return SendRows(*rows, *request, std::bind_front(&Heartbeat::Pass, &heartbeat), deps_.pool,
                      UntilCallEnds(*context));
    });
  }

  grpc::Status ReadModel(ServerContext* context, const v1::ReadModelRequest* request,
                         grpc::ServerWriter<v1::ReadResponse>* writer) override {
    return Transfer(__func__, context, [&](const Call& call, Stream& stream) {
      ASSIGN_OR_RETURN(const auto job, jobs().Find(call.caller, request->job_id()));
      ASSIGN_OR_RETURN(const std::shared_ptr<const StoredFile> model, ResultStore::Model(*job));
      return SendFile(*model, *request, SendTo(stream, *writer));
    });
  }

  grpc::Status PlanOversampling(ServerContext* context, const v1::PlanOversamplingRequest* request,
                                v1::PlanStep* response) override {
    return Handle(__func__, context,
                  [&](const Call& /*call*/) { return Reply(NextPlanStep(*request), response); });
  }

  grpc::Status PlanUndersampling(ServerContext* context,
                                 const v1::PlanUndersamplingRequest* request,
                                 v1::UndersamplingStep* response) override {
    return Handle(__func__, context, [&](const Call& /*call*/) {
      return Reply(NextUndersamplingStep(*request), response);
    });
  }

  grpc::Status GetServerInfo(ServerContext* context, const v1::GetServerInfoRequest* /*request*/,
                             v1::ServerInfo* response) override {
    return Handle(__func__, context, [&](const Call& call) {
      *response = deps_.describe();
      response->set_caller(call.caller);
      return absl::OkStatus();
    });
  }

 private:
  DatasetStore& datasets() const { return deps_.datasets; }
  JobManager& jobs() const { return deps_.jobs; }

  // Every call passes through here, and goes no further unless its caller is known.
  grpc::Status Handle(const char* method, ServerContext* context,
                      const std::function<absl::Status(const Call&)>& handler) const {
    const auto start = std::chrono::steady_clock::now();
    absl::Status status;
    absl::StatusOr<std::string> caller;
    try {
      caller = deps_.authenticator.Identify(*context);
      status = caller.ok() ? handler({*context, *caller}) : caller.status();
    } catch (...) {
      status = ExceptionToStatus(std::current_exception());
    }
    if (IsRefusal(status)) {
      LogRefusal({{"method", method},
                  {"caller", caller.value_or("")},
                  {"peer", context->peer()},
                  {"error", std::string(status.message())}});
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    deps_.metrics.CountRpc(method, status.code(), elapsed.count());
    return ToGrpc(status);
  }

  // For a call that may take long.
  grpc::Status Transfer(const char* method, ServerContext* context,
                        const std::function<absl::Status(const Call&, Stream&)>& handler,
                        bool moves_data = true) const {
    return Handle(method, context, [&](const Call& call) {
      return deps_.streams.Run(call.caller, moves_data,
                               {.cancel = [context] { context->TryCancel(); },
                                .is_cancelled = [context] { return context->IsCancelled(); }},
                               [&](Stream& stream) { return handler(call, stream); });
    });
  }

  template <typename Message>
  static absl::Status Write(Stream& stream, grpc::ServerWriter<Message>& writer,
                            const Message& message) {
    return stream.Await([&] { return writer.Write(message); }) ? absl::OkStatus() : CallerGone();
  }

  Send SendTo(Stream& stream, grpc::ServerWriter<v1::ReadResponse>& writer) const {
    return [this, &stream, &writer](const v1::ReadResponse& response) {
      RETURN_IF_ERROR(Write(stream, writer, response));
      deps_.metrics.CountDownload(response.chunk().size());
      return absl::OkStatus();
    };
  }

  const ServiceDependencies deps_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(ServiceDependencies deps) {
  return std::make_unique<Service>(std::move(deps));
}

}  // namespace ballast::server
