#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/reader.h"
#include "arrow/table.h"

#include "base/arithmetic.h"
#include "tests/server/rpc/fixture.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using testing::Key;
using testing::StartsWith;

std::shared_ptr<arrow::Table> ParseArrow(std::string stream) {
  const auto bytes =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(stream)));
  return arrow::ipc::RecordBatchStreamReader::Open(bytes).ValueOrDie()->ToTable().ValueOrDie();
}

TEST_F(ServiceTest, OversamplesAndReportsWhatItDid) {
  ASSERT_OK_AND_ASSIGN(const v1::Job job, RunInline("device: 'cpu' oversample {}", Table(30, 4)));
  EXPECT_EQ(job.kind(), "oversample");
  EXPECT_EQ(job.device(), "cpu");
  EXPECT_THAT(job.phase_seconds(),
              testing::IsSupersetOf({Key("queue"), Key("read"), Key("search")}));
  EXPECT_THAT(job.warnings(), testing::Contains(testing::HasSubstr("rare")));
  EXPECT_EQ(job.oversample().rows_added(), 26);
  EXPECT_EQ(job.oversample().classes(1).label(), "rare");
  EXPECT_EQ(job.oversample().classes(1).k(), 3);
  EXPECT_EQ(job.oversample().columns(2).role(), v1::Column::LABEL);
  EXPECT_EQ(job.spec().oversample().label(), "kind");
  EXPECT_EQ(job.spec().oversample().method(), v1::OversampleOptions::SMOTE);
  EXPECT_EQ(job.spec().oversample().k(), 5);
  EXPECT_EQ(job.spec().input().format(), v1::FORMAT_CSV);
  EXPECT_EQ(job.spec().input().inline_data(), "");

  ASSERT_OK_AND_ASSIGN(const std::string rows, ReadRows(job.id()));
  EXPECT_THAT(rows, StartsWith(Table(30, 4)));
  EXPECT_EQ(std::ranges::count(rows, '\n'), 61);
}

TEST_F(ServiceTest, EveryWayInAndOutGivesTheSameBytes) {
  const std::string table = Table(40, 10);
  const std::string path = scratch_.Write("data/in put.csv", table);
  ASSERT_OK_AND_ASSIGN(const v1::Job kept, RunInline("oversample {}", table));
  for (const std::string& input :
       {"dataset_id: '" + UploadDataset(table) + "'", "uri: '" + path + "'",
        "uri: 'file://" + Data("in%20put.csv") + "'"}) {
    ASSERT_OK_AND_ASSIGN(const v1::Job job,
                         Run(Spec(absl::StrCat("input {", input, "} oversample {} output { uri: '",
                                               Data("out.csv"), "' }"))));
    EXPECT_EQ(ReadFile(Data("out.csv")), ReadRows(kept.id()).value()) << input;
    EXPECT_THAT(ReadRows(job.id()), IsError(StatusCode::kFailedPrecondition, "out.csv"));
    std::filesystem::remove(Data("out.csv"));
  }
}

TEST_F(ServiceTest, AKeptResultDoesNotDependOnTheCallersFile) {
  const std::string path = scratch_.Write("data/in.csv", Table(20, 10));
  ASSERT_OK_AND_ASSIGN(const v1::Job job, Run(Spec("input { uri: '" + path + "' } oversample {}")));
  scratch_.Write("data/in.csv", Table(3, 2));
  EXPECT_THAT(ReadRows(job.id()).value(), StartsWith(Table(20, 10)));
}

TEST_F(ServiceTest, AFileResumesFromAnyByte) {
  ASSERT_OK_AND_ASSIGN(const v1::Job job, RunInline("oversample { ratio: 2000 }", Table(50, 10)));
  for (const char* name : {"out.csv", "out.parquet"}) {
    const auto read = [&](int64_t offset) {
      return ReadRows(job.id(), absl::StrCat("file { name: '", name, "' offset: ", offset, " }"));
    };
    ASSERT_OK_AND_ASSIGN(const std::string whole, read(0));
    ASSERT_GT(whole.size(), kMiB + 7);
    for (const int64_t offset : {int64_t{1}, kMiB + 7, std::ssize(whole)}) {
      EXPECT_TRUE(read(offset).value() == whole.substr(offset)) << name << " from " << offset;
    }
    EXPECT_THAT(read(whole.size() + 1), IsError(StatusCode::kOutOfRange, "beyond"));
    EXPECT_THAT(read(-1), IsError(StatusCode::kOutOfRange, "negative"));
  }
}

TEST_F(ServiceTest, ArrowRowsComeByRange) {
  ASSERT_OK_AND_ASSIGN(const v1::Job job, RunInline("oversample {}", Table(50, 10)));
  const auto all = ParseArrow(ReadRows(job.id(), "").value());
  ASSERT_EQ(all->num_rows(), 100);
  const auto read = [&](const std::string& range) {
    return ReadRows(job.id(), "arrow {" + range + "}");
  };
  EXPECT_TRUE(ParseArrow(read("begin_row: 55 end_row: 70").value())->Equals(*all->Slice(55, 15)));
  EXPECT_TRUE(ParseArrow(read("begin_row: 90 end_row: 999").value())->Equals(*all->Slice(90)));
  EXPECT_TRUE(ParseArrow(read("end_row: 0").value())->Equals(*all->Slice(0, 0)));
  EXPECT_THAT(read("begin_row: 101"), IsError(StatusCode::kOutOfRange, "100 rows"));
}

TEST_F(ServiceTest, AReaderThatStallsHoldsNoDeviceAndDelaysNoJob) {
  ASSERT_OK_AND_ASSIGN(const v1::Job job, RunInline("oversample { ratio: 1e7 }", Table(50, 10)));
  grpc::ClientContext context;
  v1::ReadRowsRequest request;
  request.set_job_id(job.id());
  const auto reader = stub_->ReadRows(&context, request);
  v1::ReadResponse first;
  ASSERT_TRUE(reader->Read(&first));

  ASSERT_OK_AND_ASSIGN(const auto info, Call(&Stub::GetServerInfo, v1::GetServerInfoRequest()));
  for (const v1::Device& device : info.devices()) EXPECT_EQ(device.running_jobs(), 0);
  EXPECT_OK(RunInline("oversample {}", Table(50, 10)));
  context.TryCancel();
}

TEST_F(ServiceTest, PredictsWithAModelFromAnySource) {
  const std::string model_path = Data("model");
  ASSERT_OK_AND_ASSIGN(const v1::Job trained,
                       RunInline("train {} output { uri: '" + model_path + "' }", Table(30, 10)));
  EXPECT_EQ(trained.spec().train().gamma(), 0.5);
  EXPECT_EQ(trained.spec().train().scaling(), v1::SCALING_STANDARD);
  EXPECT_EQ(trained.train().classes(0).rows(), 10);
  EXPECT_LT(trained.train().objective(), 0);
  ASSERT_OK_AND_ASSIGN(const std::string model, ReadModel(trained.id()));
  EXPECT_EQ(model, ReadFile(model_path));
  EXPECT_EQ(model.size(), trained.train().model_bytes());
  EXPECT_EQ(ReadModel(trained.id(), 5).value(), model.substr(5));
  EXPECT_THAT(ReadRows(trained.id()), IsError(StatusCode::kFailedPrecondition, "made a model"));

  std::vector<v1::ModelSource> inputs(4);
  inputs[0].set_job_id(trained.id());
  inputs[1].set_dataset_id(UploadDataset(model));
  inputs[2].set_uri(model_path);
  inputs[3].set_inline_data(model);
  for (const v1::ModelSource& source : inputs) {
    v1::JobSpec spec;
    spec.mutable_input()->set_inline_data(Table(2, 1));
    *spec.mutable_predict()->mutable_model() = source;
    ASSERT_OK_AND_ASSIGN(const v1::Job job, Run(spec));
    EXPECT_EQ(ReadRows(job.id()).value(), "prediction\ncommon\ncommon\nrare\n");
    EXPECT_EQ(job.predict().correct_rows(), 3);
    EXPECT_EQ(job.predict().classes(1).actual(), 2);
    EXPECT_THAT(ReadModel(job.id()), IsError(StatusCode::kFailedPrecondition, "no model"));
  }
}

TEST_F(ServiceTest, ARepeatedRequestIsAnsweredEvenOnceItsDatasetHasGone) {
  const std::string dataset = UploadDataset(Table(10, 5));
  v1::SubmitJobRequest request;
  request.set_request_id("nightly");
  *request.mutable_spec() = Spec("input { dataset_id: '" + dataset + "' } oversample {}");
  ASSERT_OK_AND_ASSIGN(const v1::Job job, Call(&Stub::SubmitJob, request));
  ASSERT_OK(CallOn(&Stub::DeleteDataset, dataset));
  EXPECT_EQ(Call(&Stub::SubmitJob, request).value().id(), job.id());
  EXPECT_EQ(Call(&Stub::ListJobs, v1::ListJobsRequest()).value().jobs_size(), 1);

  ASSERT_OK(CallOn(&Stub::DeleteJob, job.id()));
  EXPECT_THAT(CallOn(&Stub::GetJob, job.id()), IsError(StatusCode::kNotFound, job.id()));
}

TEST_F(ServiceTest, ValidatingEstimatesMemoryAndRunsNothing) {
  v1::SubmitJobRequest request;
  request.set_validate_only(true);
  v1::JobSpec& spec = *request.mutable_spec();
  spec = Spec("oversample {} output { uri: '" + Data("out.csv") + "' }");
  spec.mutable_input()->set_inline_data(Table(30, 10));
  ASSERT_OK_AND_ASSIGN(const v1::Job job, Call(&Stub::SubmitJob, request));
  EXPECT_GT(job.estimate().host_bytes(), 0);
  EXPECT_EQ(job.id(), "");

  spec.mutable_train()->set_weight("heft");
  EXPECT_THAT(Call(&Stub::SubmitJob, request).status().ToString(), testing::HasSubstr("heft"));
  EXPECT_EQ(Call(&Stub::ListJobs, v1::ListJobsRequest()).value().jobs_size(), 0);
  EXPECT_EQ(CountFiles("data"), 0);
}

TEST_F(ServiceTest, DescribesItself) {
  ASSERT_OK_AND_ASSIGN(const auto info, Call(&Stub::GetServerInfo, v1::GetServerInfoRequest()));
  EXPECT_EQ(info.address(), daemon_->target());
  EXPECT_EQ(info.devices(0).id(), "cpu");
  EXPECT_EQ(info.limits().threads(), 2);
}

}  // namespace
}  // namespace ballast::server
