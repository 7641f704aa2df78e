#include <map>
#include <string>

#include "tests/core/io/tables.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::io {
namespace {

struct DataSet {
  std::string file;
  int64_t rows;
  int columns;
  // Of one class, by the column that holds it.
  std::string label = "";
  std::string value = "";
  int count = 0;
};

class PublicDataTest : public testing::TestWithParam<DataSet> {};

TEST_P(PublicDataTest, HasThePublishedRowsAndClasses) {
  const DataSet& set = GetParam();
  SKIP_WITHOUT_DATA(set.file);
  ASSERT_OK_AND_ASSIGN(const SourcePointer source, OpenPath(PublicData(set.file)));
  EXPECT_EQ(source->rows(), set.rows);
  EXPECT_EQ(source->schema()->num_fields(), set.columns);
  EXPECT_THAT(source->warnings(), testing::IsEmpty());
  ASSERT_OK(ReadAll(*source));
  if (set.label.empty()) return;
  const int label = source->schema()->GetFieldIndex(set.label);
  ASSERT_GE(label, 0) << source->schema()->ToString();
  EXPECT_EQ(CountValues(*source, label)[set.value], set.count);
}

std::vector<DataSet> DataSets() {
  return {
      {"arff/InstancesTest.arff", 21, 6, "NominalAtt2", "~", 3},
      {"arff/credit-g.arff", 1000, 21, "class", "bad", 300},
      {"arff/hypothyroid.arff", 3772, 30, "Class", "secondary_hypothyroid", 2},
      {"keel/abalone19.dat", 4174, 9, "Class", "positive", 32},
      {"keel/cleveland-0_vs_4.dat", 177, 14, "num", "positive", 13},
      {"keel/crx.dat", 653, 16, "Class", "positive", 296},
      {"keel/yeast4.dat", 1484, 9, "Class", "positive", 51},
      {"libsvm/a9a.t.xz", 16281, 2, "label", "1", 3846},
      {"libsvm/a9a.xz", 32561, 2, "label", "1", 7841},
      {"libsvm/cod-rna.t.xz", 271617, 2, "label", "1", 90539},
      {"libsvm/dna.scale", 2000, 2, "label", "1", 464},
      {"libsvm/dna.scale.t", 1186, 2, "label", "2", 280},
      {"libsvm/heart_scale", 270, 2, "label", "1", 120},
      {"libsvm/housing_scale", 506, 2},
      {"libsvm/letter.scale.xz", 15000, 2},
      {"libsvm/news20.bz2", 15935, 2},
      {"libsvm/sample_libsvm_data.txt", 100, 2, "label", "0", 43},
      {"libsvm/svmguide1", 3089, 2, "label", "0", 1089},
      {"libsvm/svmguide1.t", 4000, 2, "label", "0", 2000},
      {"libsvm/svmlight_classification.txt", 4, 2, "label", "4", 1},
      {"libsvm/w8a.xz", 49749, 2, "label", "1", 1479},
      {"parquet/alltypes_plain.parquet", 8, 11},
      {"parquet/census-income.parquet", 299285, 42, "income_50k", "50000+.", 18568},
      {"parquet/spark-binary-classification", 5, 2, "label", "0", 2},
      {"parquet/spark-loan-risks.snappy.parquet", 14705, 4},
      {"tables/AirQualityUCI.csv", 9357, 15, "C6H6(GT)", "-200", 366},
      {"tables/Telco-Customer-Churn.csv", 7043, 21, "Churn", "Yes", 1869},
      {"tables/Telco-Customer-Churn.csv", 7043, 21, "TotalCharges", "~", 11},
      {"tables/adult.data.xz", 32561, 15, "column_15", ">50K", 7841},
      {"tables/bank-additional.csv", 4119, 21, "y", "yes", 451},
      {"tables/creditcard-891.csv", 891, 31, "Class", "1", 81},
      {"tables/higgs-sas.csv.xz", 10984, 29, "label", "0", 5163},
      {"tables/letter-recognition.data", 20000, 17, "Capital Letter", "U", 813},
      {"tables/mammography.csv", 11183, 7, "column_7", "1", 260},
      {"tables/shuttle.trn.xz", 43500, 10, "column_10", "6", 6},
  };
}

INSTANTIATE_TEST_SUITE_P(, PublicDataTest, testing::ValuesIn(DataSets()));

}  // namespace
}  // namespace ballast::io
