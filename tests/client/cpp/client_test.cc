// Client against a scripted daemon that breaks streams and damages them. tests/end_to_end covers
// the real one.

#include "client/cpp/client.h"

#include <fcntl.h>

#include <array>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"

#include "ballast/v1/service.grpc.pb.h"
#include "base/arithmetic.h"
#include "base/file_descriptor.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::client {
namespace {

using absl::StatusCode;
using grpc::ServerContext;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr std::string_view kResult = "abcdefghijklmnopqrstuvwxyz";
constexpr size_t kChunkBytes = 2;

uint32_t Crc(std::string_view bytes) { return static_cast<uint32_t>(absl::ComputeCrc32c(bytes)); }

// Tests set the script before a call, and read the record after it.
class FakeDaemon : public v1::Ballast::Service {
 public:
  // The script.
  int breaks = 0;       // The calls still to break, each as late as it can.
  int losses = 0;       // The seals still to find that the parts have gone.
  bool damage = false;  // This says whether a download's trailer is for other bytes.

  grpc::StatusCode break_code = grpc::UNAVAILABLE;

  // The record.
  std::vector<std::string> sealed;  // The accepted parts, in order.
  std::vector<std::string> deleted;
  std::vector<std::string> request_ids;

  grpc::Status GetServerInfo(ServerContext*, const v1::GetServerInfoRequest*,
                             v1::ServerInfo*) override {
    return grpc::Status::OK;
  }

  grpc::Status CreateDataset(ServerContext*, const v1::CreateDatasetRequest*,
                             v1::Dataset* dataset) override {
    dataset->set_id("dataset");
    return grpc::Status::OK;
  }

  grpc::Status UploadPart(ServerContext*, grpc::ServerReader<v1::UploadPartRequest>* reader,
                          v1::PartAttempt* attempt) override {
    std::string bytes;
    v1::UploadPartRequest request;
    while (reader->Read(&request) && !request.has_trailer()) {
      if (request.has_header()) attempt->set_part(request.header().part());
      bytes += request.chunk();
    }
    if (request.trailer().bytes() != bytes.size() || request.trailer().crc32c() != Crc(bytes)) {
      return {grpc::INVALID_ARGUMENT, "truncated"};
    }
    const std::lock_guard lock(mutex_);
    attempt->set_attempt(attempts_.size());
    attempts_.push_back(bytes);
    return Outcome();
  }

  grpc::Status SealDataset(ServerContext*, const v1::SealDatasetRequest* request,
                           v1::Dataset*) override {
    if (losses > 0) {
      --losses;
      for (std::string& bytes : attempts_) bytes = "lost";
      return {grpc::FAILED_PRECONDITION, "upload it again"};
    }
    sealed.resize(request->parts_size());
    for (const auto& part : request->parts()) sealed.at(part.part()) = attempts_.at(part.attempt());
    return grpc::Status::OK;
  }

  grpc::Status DeleteDataset(ServerContext*, const v1::DeleteDatasetRequest* request,
                             v1::DeleteDatasetResponse*) override {
    deleted.push_back(request->id());
    return grpc::Status::OK;
  }

  grpc::Status SubmitJob(ServerContext*, const v1::SubmitJobRequest* request, v1::Job*) override {
    request_ids.push_back(request->request_id());
    return Outcome();
  }

  // Three pages of one job each.
  grpc::Status ListJobs(ServerContext*, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* page) override {
    const std::string next = request->page_token() + "x";
    page->add_jobs()->set_id(next);
    if (next != "xxx") page->set_next_page_token(next);
    return grpc::Status::OK;
  }

  grpc::Status WatchJob(ServerContext*, const v1::WatchJobRequest*,
                        grpc::ServerWriter<v1::Job>* writer) override {
    v1::Job job;
    job.set_state(breaks > 0 ? v1::Job::RUNNING : v1::Job::SUCCEEDED);
    writer->Write(job);
    return Outcome();
  }

  grpc::Status ReadRows(ServerContext*, const v1::ReadRowsRequest* request,
                        grpc::ServerWriter<v1::ReadResponse>* writer) override {
    return Send(kResult.substr(request->file().offset()), *writer);
  }

  grpc::Status ReadModel(ServerContext*, const v1::ReadModelRequest* request,
                         grpc::ServerWriter<v1::ReadResponse>* writer) override {
    return Send(kResult.substr(request->offset()), *writer);
  }

 private:
  grpc::Status Outcome() {
    if (breaks == 0) return grpc::Status::OK;
    --breaks;
    return {break_code, "broken"};
  }

  // A download that breaks gets one chunk through. Every other one then claims to have ended well.
  grpc::Status Send(std::string_view bytes, grpc::ServerWriter<v1::ReadResponse>& writer) {
    v1::ReadResponse response;
    for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
      response.set_chunk(bytes.substr(at, kChunkBytes));
      writer.Write(response);
      const grpc::Status outcome = Outcome();
      if (!outcome.ok()) return breaks % 2 == 0 ? outcome : grpc::Status::OK;
    }
    response.mutable_trailer()->set_bytes(bytes.size());
    response.mutable_trailer()->set_crc32c(Crc(damage ? "other" : bytes));
    writer.Write(response);
    return grpc::Status::OK;
  }

  std::mutex mutex_;  // Of concurrent uploads.
  std::vector<std::string> attempts_;
};

class ClientTest : public ::testing::Test {
 protected:
  void SetUp() override {
    int port = 0;
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                  .RegisterService(&daemon_)
                  .BuildAndStart();
    ASSERT_OK_AND_ASSIGN(client_, Client::Connect(absl::StrCat("127.0.0.1:", port),
                                                  {.patience = std::chrono::seconds(1)}));
  }

  static ByteSink AppendTo(std::string& text) {
    return [&text](std::string_view bytes) {
      text += bytes;
      return absl::OkStatus();
    };
  }

  FakeDaemon daemon_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<Client> client_;
  ScratchFolder folder_;
};

TEST_F(ClientTest, UploadsAFolderInOrderDespiteBreaks) {
  const std::vector<std::string> parts = {"first", "", std::string(kMiB, 'a'),
                                          std::string(2 * kMiB + 1, 'b'), "last"};
  for (size_t i = 0; i < parts.size(); ++i) folder_.Write(absl::StrCat("k=", i, "/rows"), parts[i]);
  folder_.Write("_SUCCESS", "no");
  folder_.Write(".hidden/rows", "no");
  daemon_.breaks = 3;
  ASSERT_OK(client_->Upload(folder_.path()));
  EXPECT_TRUE(daemon_.sealed == parts);
  EXPECT_THAT(daemon_.deleted, IsEmpty());
}

TEST_F(ClientTest, FilesAreSentAgainOnceIfTheDaemonLosesThem) {
  folder_.Write("0", "first");
  folder_.Write("1", "last");
  daemon_.losses = 1;
  ASSERT_OK(client_->Upload(folder_.path()));
  EXPECT_THAT(daemon_.sealed, ElementsAre("first", "last"));
  daemon_.losses = 2;
  EXPECT_THAT(client_->Upload(folder_.path()), IsError(StatusCode::kFailedPrecondition, "again"));
}

TEST_F(ClientTest, ProgressCountsARepeatedPartOnce) {
  std::vector<int64_t> sent;
  const Transfer transfer = {.on_progress = [&](int64_t bytes, std::optional<int64_t> total) {
    EXPECT_EQ(total, kMiB + 1);
    sent.push_back(bytes);
  }};
  daemon_.breaks = 1;
  ASSERT_OK(client_->Upload(folder_.Write("rows", std::string(kMiB + 1, 'a')), transfer));
  EXPECT_THAT(sent, ElementsAre(kMiB, kMiB + 1, kMiB, kMiB + 1));
}

TEST_F(ClientTest, APipeIsSentAgainAfterABreak) {
  for (const int64_t size : {int64_t{0}, int64_t{5}, kMiB, 2 * kMiB + 3}) {
    std::string bytes(size, 'a');
    for (int64_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i % 251);
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const FileDescriptor out(ends[0]);
    const std::jthread writer([&, in = FileDescriptor(ends[1])]() mutable {
      EXPECT_EQ(write(in.get(), bytes.data(), size), size);
      in.Close();
    });
    daemon_.breaks = 2;
    ASSERT_OK(client_->Upload(out.get(), "rows"));
    EXPECT_TRUE(daemon_.sealed == std::vector{bytes}) << size;
  }
}

TEST_F(ClientTest, AnUploadThatKeepsBreakingLeavesNoDataset) {
  const FileDescriptor file(open(folder_.Write("rows", "1,a\n").c_str(), O_RDONLY));
  daemon_.breaks = 1000;
  EXPECT_THAT(client_->Upload(file.get(), "rows"), IsError(StatusCode::kUnavailable, "broken"));
  EXPECT_THAT(daemon_.sealed, IsEmpty());
  EXPECT_THAT(daemon_.deleted, ElementsAre("dataset"));
}

TEST_F(ClientTest, AFileThatCannotBeReadIsNeverSealed) {
  const FileDescriptor file(open(folder_.Write("rows", "1,a\n").c_str(), O_WRONLY));
  EXPECT_THAT(client_->Upload(file.get(), "rows"),
              IsError(StatusCode::kFailedPrecondition, "cannot read rows"));
  EXPECT_THAT(daemon_.sealed, IsEmpty());
}

TEST_F(ClientTest, AFolderWithNoDataOrABrokenLinkIsRefused) {
  folder_.Write("_SUCCESS", "");
  EXPECT_THAT(client_->Upload(folder_.path()), IsError(StatusCode::kNotFound, "no data files"));
  folder_.Write("part-0", "1,a\n");
  std::filesystem::create_symlink("gone", folder_.path() / "part-1");
  EXPECT_THAT(client_->Upload(folder_.path()), IsError(StatusCode::kFailedPrecondition, "part-1"));
}

TEST_F(ClientTest, RepeatsASubmissionUnderOneRequestId) {
  daemon_.breaks = 1;
  ASSERT_OK(client_->SubmitJob({}));
  ASSERT_OK(client_->SubmitJob({}));
  const std::string first = daemon_.request_ids.front();
  EXPECT_THAT(daemon_.request_ids, ElementsAre(first, first, ::testing::Ne(first)));
}

TEST_F(ClientTest, GivesUpOnADaemonThatStaysUnavailable) {
  daemon_.breaks = 100;
  EXPECT_THAT(client_->SubmitJob({}), IsError(StatusCode::kUnavailable, "ballastd at 127.0.0.1:"));
}

TEST_F(ClientTest, RepeatsWhatWasCutOffButNotWhatCanNeverFit) {
  daemon_.breaks = 1;
  daemon_.break_code = grpc::CANCELLED;
  EXPECT_OK(client_->SubmitJob({}));
  daemon_.breaks = 1;
  daemon_.break_code = grpc::RESOURCE_EXHAUSTED;
  EXPECT_THAT(client_->SubmitJob({}), IsError(StatusCode::kResourceExhausted, "broken"));
  EXPECT_EQ(daemon_.request_ids.size(), 3);
}

TEST_F(ClientTest, ListsEveryPage) {
  ASSERT_OK_AND_ASSIGN(const std::vector<v1::Job> jobs, client_->ListJobs());
  ASSERT_EQ(jobs.size(), 3);
  EXPECT_EQ(jobs.back().id(), "xxx");
}

TEST_F(ClientTest, ResumesAWatch) {
  daemon_.breaks = 2;
  ASSERT_OK_AND_ASSIGN(const v1::Job job, client_->WatchJob("job"));
  EXPECT_EQ(job.state(), v1::Job::SUCCEEDED);
}

TEST_F(ClientTest, ResumesDownloadsForAsLongAsTheyAdvance) {
  std::string model;
  daemon_.breaks = 10;
  ASSERT_OK(client_->ReadModel("job", AppendTo(model)));
  EXPECT_EQ(model, kResult);

  std::string rows;
  v1::ReadRowsRequest::File file;
  file.set_offset(3);
  daemon_.breaks = 2;
  ASSERT_OK(client_->ReadRows("job", file, AppendTo(rows)));
  EXPECT_EQ(rows, kResult.substr(3));
}

TEST_F(ClientTest, DetectsADamagedDownload) {
  std::string model;
  daemon_.damage = true;
  EXPECT_THAT(client_->ReadModel("job", AppendTo(model)),
              IsError(StatusCode::kDataLoss, "damaged"));
}

TEST_F(ClientTest, ASinksErrorEndsTheDownload) {
  int calls = 0;
  const ByteSink sink = [&](std::string_view) {
    ++calls;
    return absl::UnavailableError("no disk");
  };
  EXPECT_EQ(client_->ReadModel("job", sink), absl::UnavailableError("no disk"));
  EXPECT_EQ(calls, 1);
}

TEST_F(ClientTest, AStopRequestCancels) {
  std::string model;
  const std::stop_source source;
  source.request_stop();
  const Transfer transfer = {.stop = source.get_token()};
  EXPECT_THAT(client_->ReadModel("job", AppendTo(model), transfer),
              IsError(StatusCode::kCancelled, ""));
  EXPECT_THAT(client_->Upload(folder_.Write("rows", "1,a\n"), transfer),
              IsError(StatusCode::kCancelled, ""));
  EXPECT_THAT(daemon_.deleted, ElementsAre("dataset"));
}

}  // namespace
}  // namespace ballast::client
