#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "grpcpp/client_context.h"

#include "ballast/v1/service.grpc.pb.h"
#include "server/daemon.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::server {

// A CSV table whose classes "common" and "rare" lie far apart, with the columns u, v and kind.
std::string Table(int common, int rare);

// A spec from its text format.
v1::JobSpec Spec(const std::string& text);

// A daemon on a loopback port, which may open the folder data/, and a gRPC client of it. Whatever
// a test does, the daemon must still run a job afterwards.
class ServiceTest : public testing::Test {
 protected:
  using Stub = v1::Ballast::Stub;

  void SetUp() override;
  void TearDown() override;

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) {
    grpc::ClientContext context;
    Response response;
    RETURN_IF_ERROR(FromGrpc((*stub_.*method)(&context, request, &response)));
    return response;
  }

  // For a request that holds only an id.
  template <typename Request, typename Response>
  absl::StatusOr<Response> CallOn(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                               Response*),
                                  const std::string& id) {
    Request request;
    request.set_id(id);
    return Call(method, request);
  }

  std::string CreateDataset();
  // The messages of a correct upload: a header, two chunks and a trailer.
  static std::vector<v1::UploadPartRequest> PartMessages(const std::string& dataset, int part,
                                                         std::string_view bytes);
  absl::StatusOr<v1::PartAttempt> Upload(const std::vector<v1::UploadPartRequest>& messages);
  absl::StatusOr<v1::Dataset> Seal(const std::string& dataset,
                                   const std::vector<v1::PartAttempt>& parts);
  // The id of a sealed dataset of one part.
  std::string UploadDataset(std::string_view bytes);

  // Submits a job and watches it to its end. A job's error is returned as the status.
  absl::StatusOr<v1::Job> Run(const v1::JobSpec& spec);
  absl::StatusOr<v1::Job> RunInline(const std::string& spec, const std::string& table);

  // These check the trailer, and the size of each chunk.
  absl::StatusOr<std::string> ReadRows(const std::string& job,
                                       const std::string& request = "file {}");
  absl::StatusOr<std::string> ReadModel(const std::string& job, int64_t offset = 0);

  std::string Data(const std::string& name) const { return scratch_.path() / "data" / name; }
  // How many files a folder of the scratch folder holds.
  int CountFiles(const std::string& folder) const;

  static absl::Status FromGrpc(const grpc::Status& status) {
    return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
  }

  const ScratchFolder scratch_;
  std::vector<std::string> replaceable_;  // For SetUp's --allow-replace.
  std::unique_ptr<Daemon> daemon_;
  std::unique_ptr<Stub> stub_;

 private:
  static absl::StatusOr<std::string> Download(grpc::ClientReader<v1::ReadResponse>& reader);
};

}  // namespace ballast::server
