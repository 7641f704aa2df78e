// Nothing here contacts a store: the end-to-end tests do that, with MinIO.

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "arrow/filesystem/mockfs.h"

#include "core/io/arrow_status.h"
#include "core/io/object_store/clients.h"
#include "core/io/object_store/listing.h"
#include "core/io/object_store/object_output.h"
#include "core/io/object_store/redaction.h"
#include "core/io/object_store/settings.h"
#include "tests/core/io/tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

ObjectUri Uri(std::string_view text) { return ObjectUri::Parse(text).value(); }

Environment With(const std::map<std::string, std::string>& variables) {
  return [=](const char* name) { return variables.contains(name) ? variables.at(name) : ""; };
}

TEST(ObjectUriTest, HasOneSpellingForEachPlace) {
  EXPECT_EQ(Uri("S3A://b/x/./y//../z%3A 1.csv").ToString(), "s3://b/x/z%3A 1.csv");
  EXPECT_EQ(Uri("gs://b/year=202?/month=1/").ToString(), "gs://b/year=202?/month=1");
  const ObjectUri azure = Uri("abfss://box@acme.dfs.core.windows.net/a");
  EXPECT_EQ(azure.ToString(), "abfs://box/a");
  EXPECT_EQ(azure.account, "acme");
}

TEST(ObjectUriTest, TakesNoEndpointOrCredentials) {
  for (const char* text : {"s3://key:hush@b/a", "s3://b/a?endpoint_override=hush",
                           "s3://b?region=hush", "s3://hush:9000/b/a", "abfs://box@hush.invalid/a",
                           "gs://b/../hush", "s3://b/x\\..\\hush", "s3:///hush", "s3://../hush"}) {
    const absl::Status status = ObjectUri::Parse(text).status();
    EXPECT_EQ(status.code(), StatusCode::kInvalidArgument) << text;
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hush")));
  }
}

TEST(RedactionTest, UrlsLoseTheirUserAndQuery) {
  EXPECT_EQ(WithoutCredentials("Get 'https://a.invalid/b/it's@x?sv=1&sig=hush' failed via "
                               "http://ann:hush@proxy.invalid:3128 for s3://b/k. Why?",
                               With({})),
            "Get 'https://a.invalid/b/it's@x' failed via http://proxy.invalid:3128 for s3://b/k. "
            "Why?");
}

TEST(RedactionTest, SecretsAreHiddenInEverySpelling) {
  const Environment secrets = With({{"AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=hush%2Bhush%3D&sp=r"},
                                    {"AWS_SECRET_ACCESS_KEY", "quiet/quiet"}});
  EXPECT_EQ(WithoutCredentials("/b?sp=r&sig=hush%2Bhush%3D, hush+hush=, quiet%2Fquiet", secrets),
            "/b?sp=r&sig=[hidden], [hidden], [hidden]");
}

TEST(StoreSettingsTest, S3TakesTheStandardVariables) {
  ASSERT_OK_AND_ASSIGN(const S3Settings settings,
                       S3Settings::From(With({{"AWS_ENDPOINT_URL", "https://all.invalid"},
                                              {"AWS_ENDPOINT_URL_S3", "http://s3.invalid:9000/"},
                                              {"AWS_DEFAULT_REGION", "eu-west-1"},
                                              {"AWS_MAX_ATTEMPTS", "2"}})));
  EXPECT_EQ(settings.scheme, "http");
  EXPECT_EQ(settings.endpoint, "s3.invalid:9000");
  EXPECT_EQ(settings.region, "eu-west-1");
  EXPECT_EQ(settings.attempts, 2);
  EXPECT_THAT(S3Settings::From(With({{"AWS_ENDPOINT_URL", "s3.invalid"}})),
              IsError(StatusCode::kFailedPrecondition, "AWS_ENDPOINT_URL must"));
}

TEST(StoreSettingsTest, InstanceMetadataIsNeverAFallback) {
  const auto refusal = IsError(StatusCode::kFailedPrecondition, "BALLAST_INSTANCE_METADATA");
  const ScratchFolder home;
  EXPECT_THAT(GcsSettings::From(With({{"HOME", home.path()}})), refusal);
  EXPECT_OK(GcsSettings::From(With({{"GOOGLE_APPLICATION_CREDENTIALS", home.Write("key", "")}})));
  EXPECT_OK(GcsSettings::From(With({{"BALLAST_INSTANCE_METADATA", "true"}})));

  EXPECT_THAT(AzureSettings::From(With({{"AZURE_STORAGE_ACCOUNT", "acme"}})), refusal);
  const auto asked = With({{"AZURE_STORAGE_ACCOUNT", "acme"}, {"BALLAST_INSTANCE_METADATA", "1"}});
  EXPECT_EQ(AzureSettings::From(asked).value().login, AzureSettings::Login::kManagedIdentity);
}

TEST(StoreSettingsTest, TheAwsSdkIsToldToKeepOffInstanceMetadata) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread is at work.
  unsetenv("BALLAST_INSTANCE_METADATA");
  setenv("AWS_EC2_METADATA_DISABLED", "false", /*replace=*/1);
  // NOLINTEND(concurrency-mt-unsafe)
  const StoreClients clients;  // Makes no client until one is asked for.
  EXPECT_STREQ(std::getenv("AWS_EC2_METADATA_DISABLED"), "true");
}

// A file system in memory stands for the store.
class ObjectsTest : public testing::Test {
 protected:
  void Put(const std::string& path, std::string_view contents = "x\n1\n") {
    ASSERT_OK(FromArrow(store_->CreateFile(path, contents)));
  }

  std::vector<std::string> List(std::string_view uri) const {
    const absl::StatusOr<ObjectListing> listing = ListObjects(store_, Uri(uri));
    if (!listing.ok()) return {listing.status().ToString()};
    std::vector<std::string> names;
    for (const Part& part : listing->parts) names.push_back(part.path + "|" + part.folder);
    return names;
  }

  const std::shared_ptr<arrow::fs::internal::MockFileSystem> store_ =
      std::make_shared<arrow::fs::internal::MockFileSystem>(arrow::fs::TimePoint());
};

TEST_F(ObjectsTest, ListsAnObjectAPrefixOrAGlob) {
  for (const char* path : {"b/t/y=2/p.csv", "b/t/y=1/p.csv", "b/t/y=1/.p.csv.crc", "b/t/_SUCCESS",
                           "b/t/_temporary/p.csv", "b/t2/p.csv", "b/odd[1].csv", "b/odd1.csv"}) {
    Put(path);
  }
  EXPECT_THAT(List("gs://b/t/y=1/p.csv"), ElementsAre("b/t/y=1/p.csv|"));
  for (const char* uri : {"gs://b/t", "gs://b/t/", "gs://b/t/*", "gs://b/t/y=[12]/*.csv"}) {
    EXPECT_THAT(List(uri), ElementsAre("b/t/y=1/p.csv|y=1", "b/t/y=2/p.csv|y=2")) << uri;
    EXPECT_TRUE(WouldList(Uri(uri), Uri("gs://b/t/y=1/new.csv")));
    EXPECT_FALSE(WouldList(Uri(uri), Uri("gs://b/t.csv")));
  }
  EXPECT_THAT(List("gs://b/odd[1].csv"), ElementsAre("b/odd[1].csv|"));
  EXPECT_THAT(List("gs://b/t/*.csv"), ElementsAre("NOT_FOUND: gs://b/t/*.csv: no object matches"));
}

TEST_F(ObjectsTest, AStoreThatCannotAbortShowsOnlyWhatIsCommitted) {
  Put("b/out.csv", "old");
  for (const bool commit : {false, true}) {
    {
      ASSERT_OK_AND_ASSIGN(const auto output, CreateObject(store_, Uri("gs://b/out.csv")));
      ASSERT_OK(FromArrow(output->Write(std::string_view("new"))));
      if (commit) {
        ASSERT_OK(output->Commit());
      }
    }
    ASSERT_EQ(store_->AllFiles().size(), 1);
    EXPECT_EQ(store_->AllFiles()[0].data, commit ? "new" : "old");
  }
}

}  // namespace
}  // namespace ballast::io
