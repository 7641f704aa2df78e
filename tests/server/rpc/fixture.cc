#include "tests/server/rpc/fixture.h"

#include <filesystem>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

#include "base/arithmetic.h"

namespace ballast::server {
namespace {

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

uint32_t Crc32c(std::string_view bytes) {
  return static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
}

}  // namespace

std::string Table(int common, int rare) {
  std::string table = "u,v,kind\n";
  for (int row = 0; row < common + rare; ++row) {
    const int offset = row < common ? 0 : 100;
    absl::StrAppend(&table, offset + row % 7 + 0.25, ",", offset + row % 11 + 0.5,
                    row < common ? ",common\n" : ",rare\n");
  }
  return table;
}

v1::JobSpec Spec(const std::string& text) { return Parse<v1::JobSpec>(text); }

void ServiceTest::SetUp() {
  std::filesystem::create_directory(Data(""));
  ASSERT_OK_AND_ASSIGN(daemon_, Daemon::Start({.listen = "127.0.0.1:0",
                                               .http = "",
                                               .state_dir = scratch_.path() / "state",
                                               .allow = {Data("")},
                                               .allow_replace = replaceable_,
                                               .threads = 2},
                                              kernels::DiscoverDevices()));
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  stub_ = v1::Ballast::NewStub(
      grpc::CreateCustomChannel(daemon_->target(), grpc::InsecureChannelCredentials(), arguments));
}

void ServiceTest::TearDown() {
  if (stub_ != nullptr) {
    EXPECT_OK(RunInline("oversample { method: RANDOM }", Table(4, 2)));
  }
  stub_.reset();
}

std::string ServiceTest::CreateDataset() {
  return Call(&Stub::CreateDataset, v1::CreateDatasetRequest()).value().id();
}

std::vector<v1::UploadPartRequest> ServiceTest::PartMessages(const std::string& dataset, int part,
                                                             std::string_view bytes) {
  std::vector<v1::UploadPartRequest> messages(4);
  messages[0].mutable_header()->set_dataset_id(dataset);
  messages[0].mutable_header()->set_part(part);
  messages[1].set_chunk(bytes.substr(0, bytes.size() / 2));
  messages[2].set_chunk(bytes.substr(bytes.size() / 2));
  messages[3].mutable_trailer()->set_bytes(bytes.size());
  messages[3].mutable_trailer()->set_crc32c(Crc32c(bytes));
  return messages;
}

absl::StatusOr<v1::PartAttempt> ServiceTest::Upload(
    const std::vector<v1::UploadPartRequest>& messages) {
  grpc::ClientContext context;
  v1::PartAttempt attempt;
  const auto writer = stub_->UploadPart(&context, &attempt);
  for (const v1::UploadPartRequest& message : messages) writer->Write(message);
  writer->WritesDone();
  RETURN_IF_ERROR(FromGrpc(writer->Finish()));
  return attempt;
}

absl::StatusOr<v1::Dataset> ServiceTest::Seal(const std::string& dataset,
                                              const std::vector<v1::PartAttempt>& parts) {
  v1::SealDatasetRequest request;
  request.set_id(dataset);
  request.mutable_parts()->Assign(parts.begin(), parts.end());
  return Call(&Stub::SealDataset, request);
}

std::string ServiceTest::UploadDataset(std::string_view bytes) {
  const std::string id = CreateDataset();
  return Seal(id, {Upload(PartMessages(id, 0, bytes)).value()}).value().id();
}

absl::StatusOr<v1::Job> ServiceTest::Run(const v1::JobSpec& spec) {
  v1::SubmitJobRequest submission;
  *submission.mutable_spec() = spec;
  ASSIGN_OR_RETURN(v1::Job job, Call(&Stub::SubmitJob, submission));
  grpc::ClientContext context;
  v1::WatchJobRequest request;
  request.set_id(job.id());
  const auto reader = stub_->WatchJob(&context, request);
  for (v1::Job update; reader->Read(&update); job = update) EXPECT_GE(update.state(), job.state());
  RETURN_IF_ERROR(FromGrpc(reader->Finish()));
  if (job.state() == v1::Job::SUCCEEDED) return job;
  EXPECT_EQ(job.state(), v1::Job::FAILED);
  return absl::Status(static_cast<absl::StatusCode>(job.error().code()), job.error().message());
}

absl::StatusOr<v1::Job> ServiceTest::RunInline(const std::string& spec, const std::string& table) {
  v1::JobSpec parsed = Spec(spec);
  parsed.mutable_input()->set_inline_data(table);
  return Run(parsed);
}

absl::StatusOr<std::string> ServiceTest::ReadRows(const std::string& job,
                                                  const std::string& request) {
  grpc::ClientContext context;
  auto parsed = Parse<v1::ReadRowsRequest>(request);
  parsed.set_job_id(job);
  return Download(*stub_->ReadRows(&context, parsed));
}

absl::StatusOr<std::string> ServiceTest::ReadModel(const std::string& job, int64_t offset) {
  grpc::ClientContext context;
  v1::ReadModelRequest request;
  request.set_job_id(job);
  request.set_offset(offset);
  return Download(*stub_->ReadModel(&context, request));
}

int ServiceTest::CountFiles(const std::string& folder) const {
  return std::ranges::distance(std::filesystem::directory_iterator(scratch_.path() / folder));
}

absl::StatusOr<std::string> ServiceTest::Download(grpc::ClientReader<v1::ReadResponse>& reader) {
  std::string bytes;
  v1::ReadResponse last;
  for (v1::ReadResponse response; reader.Read(&response); last = response) {
    EXPECT_LE(response.chunk().size(), kMiB);
    bytes += response.chunk();
  }
  RETURN_IF_ERROR(FromGrpc(reader.Finish()));
  EXPECT_TRUE(last.has_trailer());
  EXPECT_EQ(last.trailer().bytes(), bytes.size());
  EXPECT_EQ(last.trailer().crc32c(), Crc32c(bytes));
  return bytes;
}

}  // namespace ballast::server
