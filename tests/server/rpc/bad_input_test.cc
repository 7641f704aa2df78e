#include <filesystem>

#include "server/convert/wire_text.h"
#include "tests/server/rpc/fixture.h"

namespace ballast::server {
namespace {

using absl::StatusCode;

// Matches an error that blames the caller, and names `cause`.
auto Names(const std::string& cause) {
  return testing::AnyOf(IsError(StatusCode::kInvalidArgument, cause),
                        IsError(StatusCode::kNotFound, cause),
                        IsError(StatusCode::kFailedPrecondition, cause));
}

// Every job writes to a file that exists, and must leave it, and the state folder, as they were.
class BadInputTest : public ServiceTest {
 protected:
  void SetUp() override {
    replaceable_ = {scratch_.Write("data/out/table.csv", "precious")};
    ServiceTest::SetUp();
  }

  void TearDown() override {
    EXPECT_EQ(ReadFile(Data("out/table.csv")), "precious");
    EXPECT_EQ(CountFiles("data/out"), 1);
    EXPECT_EQ(CountFiles("state/files"), 0);
    ServiceTest::TearDown();
  }

  std::string Output() const { return " output { uri: '" + Data("out/table.csv") + "' }"; }

  absl::StatusOr<v1::Job> Try(const std::string& spec, const std::string& table = Table(10, 5)) {
    return RunInline(spec + Output(), table);
  }

  absl::StatusOr<v1::Job> TryUri(const std::string& uri) {
    return Run(Spec("input { uri: '" + uri + "' } oversample {}" + Output()));
  }
};

TEST_F(BadInputTest, NoSuchFile) {
  EXPECT_THAT(TryUri(Data("absent.csv")), IsError(StatusCode::kNotFound, "absent.csv"));
  EXPECT_THAT(TryUri("relative.csv"), Names("absolute"));
  EXPECT_THAT(TryUri("pigeon://table.csv"), Names("pigeon://"));
  EXPECT_THAT(
      RunInline("oversample {} output { uri: '" + Data("absent/out.csv") + "' }", Table(9, 3)),
      IsError(StatusCode::kNotFound, "absent"));
}

TEST_F(BadInputTest, AFileThatIsNotAllowed) {
  const std::string outside = scratch_.Write("outside.csv", Table(10, 5));
  const auto denied = IsError(StatusCode::kPermissionDenied, "--allow");
  EXPECT_THAT(TryUri(outside), denied);
  EXPECT_THAT(Try("predict { model { uri: '" + outside + "' } }"), denied);
  EXPECT_THAT(RunInline("oversample {} output { uri: '" + outside + "' }", Table(9, 3)), denied);

  scratch_.Write("data/parts/0.csv", Table(10, 5));
  std::filesystem::create_symlink(outside, Data("parts/1.csv"));
  EXPECT_THAT(TryUri(Data("parts")), denied);
}

TEST_F(BadInputTest, NoSuchColumn) {
  EXPECT_THAT(Try("oversample { label: 'colour' }"), Names("colour"));
  EXPECT_THAT(Try("train { label: 'colour' }"), Names("colour"));
}

TEST_F(BadInputTest, OneClass) {
  EXPECT_THAT(Try("oversample {}", Table(10, 0)), Names("common"));
  EXPECT_THAT(Try("train {}", Table(10, 0)), Names("common"));
}

TEST_F(BadInputTest, RaggedRows) {
  const std::string path = scratch_.Write("data/ragged.csv", Table(10, 5) + "1,2,rare,4\n");
  EXPECT_THAT(TryUri(path), testing::AllOf(Names("ragged.csv"), Names("17")));
  // Without an output the file is copied first, and still goes by its own name.
  EXPECT_THAT(Run(Spec("input { uri: '" + path + "' } oversample {}")), Names("ragged.csv"));
}

TEST_F(BadInputTest, AnAbsentDevice) {
  EXPECT_THAT(Try("device: 'cuda:99' oversample {}"), Names("cuda:99 is not available"));
  EXPECT_THAT(Try("device: 'tpu' oversample {}"), Names("tpu"));
  EXPECT_EQ(Call(&Stub::ListJobs, v1::ListJobsRequest()).value().jobs_size(), 0);
}

TEST_F(BadInputTest, ASpecThatMakesNoSenseIsRefusedAtSubmission) {
  EXPECT_THAT(Run(Spec("oversample {}")), Names("no input"));
  EXPECT_THAT(Try(""), Names("no kind"));
  EXPECT_THAT(Try("predict {}"), Names("no model"));
  EXPECT_THAT(Try("oversample { method: 99 }"), Names("Method numbered 99"));
  EXPECT_THAT(Try("oversample { ratio: -1 }"), Names("ratio"));
  EXPECT_THAT(Try("train { gamma: nan }"), Names("gamma"));
  EXPECT_THAT(Try("train {} input { delimiter: '::' }"), Names("delimiter"));
  EXPECT_EQ(Call(&Stub::ListJobs, v1::ListJobsRequest()).value().jobs_size(), 0);
}

TEST_F(BadInputTest, AModelThatIsNone) {
  EXPECT_THAT(Try("predict { model { inline_data: 'words' } }"), Names("the inline model"));
  EXPECT_THAT(Try("predict { model { job_id: 'abc' } }"), Names("no job 'abc'"));
}

TEST_F(BadInputTest, AnyTextInAnErrorReachesTheCaller) {
  const absl::Status huge = Try("device: '" + std::string(100'000, 'x') + "' train {}").status();
  EXPECT_THAT(huge, Names("is not a device"));
  EXPECT_LE(huge.message().size(), kMaxWireTextBytes);

  scratch_.Write("data/caf\xE9.csv", Table(10, 5) + "1,2,rare,4\n");
  EXPECT_THAT(TryUri("file://" + Data("caf%E9.csv")), Names("caf\\xE9.csv"));
}

}  // namespace
}  // namespace ballast::server
