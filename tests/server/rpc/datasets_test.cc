#include "absl/time/clock.h"

#include "tests/server/rpc/fixture.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using DatasetsTest = ServiceTest;

v1::JobSpec OversampleOf(const std::string& dataset) {
  return Spec("input { dataset_id: '" + dataset + "' } oversample { method: RANDOM }");
}

TEST_F(DatasetsTest, RowsFollowPartNumbersAndRetriesAddNone) {
  const std::string id = CreateDataset();
  ASSERT_OK_AND_ASSIGN(const auto last, Upload(PartMessages(id, 10, "x,y\n3,b\n4,b\n")));
  ASSERT_OK(Upload(PartMessages(id, 2, "x,y\n8,a\n9,a\n")));
  ASSERT_OK_AND_ASSIGN(const auto retried, Upload(PartMessages(id, 2, "x,y\n1,a\n2,a\n")));
  ASSERT_OK(Upload(PartMessages(id, 2, "x,y\n6,a\n7,a\n")));
  EXPECT_THAT(Run(OversampleOf(id)), IsError(StatusCode::kFailedPrecondition, "not sealed"));

  ASSERT_OK_AND_ASSIGN(const v1::Dataset sealed, Seal(id, {last, retried}));
  EXPECT_EQ(sealed.parts(), 2);
  EXPECT_EQ(sealed.bytes(), 24);
  EXPECT_EQ(CountFiles("state/files"), 2);
  ASSERT_OK_AND_ASSIGN(const v1::Job job, Run(OversampleOf(id)));
  EXPECT_EQ(ReadRows(job.id()).value(), "x,y\n1,a\n2,a\n3,b\n4,b\n");
}

TEST_F(DatasetsTest, APartMayArriveInSeveralCalls) {
  const std::string id = CreateDataset();
  const auto send = [&](std::string_view bytes, int64_t continues, bool unfinished) {
    std::vector<v1::UploadPartRequest> messages = PartMessages(id, 0, bytes);
    messages[0].mutable_header()->set_continues_attempt(continues);
    messages[0].mutable_header()->set_unfinished(unfinished);
    return Upload(messages);
  };
  ASSERT_OK(send("abandoned", 0, true));
  ASSERT_OK_AND_ASSIGN(const auto first, send("x,y\n1,", 0, true));
  ASSERT_OK_AND_ASSIGN(const auto second, send("a\n2", first.attempt(), true));
  EXPECT_THAT(send("a\n2", first.attempt(), true), IsError(StatusCode::kUnavailable, "its start"));
  EXPECT_THAT(Seal(id, {second}), IsError(StatusCode::kFailedPrecondition, "no whole attempt"));
  ASSERT_OK_AND_ASSIGN(const auto whole, send(",b\n", second.attempt(), false));

  ASSERT_OK(Seal(id, {whole}));
  EXPECT_EQ(CountFiles("state/files"), 1);
  ASSERT_OK_AND_ASSIGN(const v1::Job job, Run(OversampleOf(id)));
  EXPECT_EQ(ReadRows(job.id()).value(), "x,y\n1,a\n2,b\n");
}

TEST_F(DatasetsTest, SealingNamesOneWholeAttemptOfEachPartForGood) {
  const std::string id = CreateDataset();
  ASSERT_OK_AND_ASSIGN(const auto first, Upload(PartMessages(id, 0, "a")));
  ASSERT_OK_AND_ASSIGN(const auto again, Upload(PartMessages(id, 0, "a")));
  ASSERT_OK_AND_ASSIGN(const auto other, Upload(PartMessages(id, 1, "b")));
  v1::PartAttempt absent = first;
  absent.set_part(7);
  EXPECT_THAT(Seal(id, {}), IsError(StatusCode::kInvalidArgument, "at least one part"));
  EXPECT_THAT(Seal(id, {first, again}), IsError(StatusCode::kInvalidArgument, "named twice"));
  EXPECT_THAT(Seal(id, {absent}), IsError(StatusCode::kFailedPrecondition, "part 7"));

  ASSERT_OK(Seal(id, {first, other}));
  EXPECT_OK(Seal(id, {other, first}));
  EXPECT_THAT(Seal(id, {first}), IsError(StatusCode::kFailedPrecondition, "other parts"));
  EXPECT_THAT(Seal(id, {again, other}), IsError(StatusCode::kFailedPrecondition, "other parts"));
  EXPECT_THAT(Upload(PartMessages(id, 2, "c")), IsError(StatusCode::kFailedPrecondition, "sealed"));
}

TEST_F(DatasetsTest, APartThatIsNotWholeLeavesNothing) {
  const std::string id = CreateDataset();
  const std::vector<v1::UploadPartRequest> good = PartMessages(id, 0, Table(10, 5));
  const auto refused = [](const char* text) { return IsError(StatusCode::kInvalidArgument, text); };
  EXPECT_THAT(Upload({good[0], good[1], good[2]}), refused("truncated"));
  EXPECT_THAT(Upload({good[0], good[1], good[3]}), refused("not whole"));
  EXPECT_THAT(Upload({good[0], good[2], good[1], good[3]}), refused("CRC32C"));
  EXPECT_THAT(Upload({good[1], good[2], good[3]}), refused("one header"));
  EXPECT_THAT(Upload({good[0], good[1], good[2], good[3], good[1]}), refused("one trailer"));
  EXPECT_THAT(Upload({}), refused("one header"));
  EXPECT_THAT(Upload(PartMessages(id, -1, "a")), refused("negative"));
  EXPECT_THAT(Upload(PartMessages("../x", 0, "a")), IsError(StatusCode::kNotFound, "../x"));
  EXPECT_EQ(CallOn(&Stub::GetDataset, id).value().parts(), 0);
  EXPECT_EQ(CountFiles("state/files"), 0);
}

TEST_F(DatasetsTest, ADeletedDatasetLastsAsLongAsAResultNeedsIt) {
  const std::string id = UploadDataset(Table(10, 5));
  ASSERT_OK_AND_ASSIGN(const v1::Job job, Run(OversampleOf(id)));
  ASSERT_OK(CallOn(&Stub::DeleteDataset, id));
  EXPECT_THAT(Run(OversampleOf(id)), IsError(StatusCode::kNotFound, id));
  EXPECT_THAT(ReadRows(job.id()).value(), testing::StartsWith(Table(10, 5)));
  EXPECT_EQ(CountFiles("state/files"), 1);
}

TEST_F(DatasetsTest, AreListedNewestFirstUntilTheyExpire) {
  const std::string older = UploadDataset("a");
  const std::string newer = CreateDataset();
  daemon_->Tick(absl::Now() + absl::Minutes(59));
  ASSERT_OK_AND_ASSIGN(const auto page, Call(&Stub::ListDatasets, v1::ListDatasetsRequest()));
  ASSERT_EQ(page.datasets_size(), 2);
  EXPECT_EQ(page.datasets(0).id(), newer);
  EXPECT_EQ(page.datasets(1).id(), older);

  daemon_->Tick(absl::Now() + absl::Minutes(61));
  EXPECT_THAT(CallOn(&Stub::GetDataset, older), IsError(StatusCode::kNotFound, "expired"));
  EXPECT_EQ(CountFiles("state/files"), 0);
}

}  // namespace
}  // namespace ballast::server
