#include "tests/core/resample/harness.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "arrow/array/array_base.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/writer.h"
#include "arrow/json/from_string.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"

#include "core/io/arrow_status.h"
#include "core/table/numbers.h"
#include "tests/support/files.h"

namespace ballast::resample {

Input Csv(std::string text) { return {io::Part::Bytes(std::move(text), "in.csv")}; }
Input Libsvm(std::string text) { return {io::Part::Bytes(std::move(text), "in.libsvm")}; }
Input File(const std::string& public_data) { return {io::Part::File(PublicData(public_data))}; }

Batch MakeBatch(const std::vector<JsonColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const JsonColumn& column : columns) {
    arrays.push_back(arrow::json::ArrayFromJSONString(column.type, column.cells).ValueOrDie());
    fields.push_back(arrow::field(column.name, column.type, arrays.back()->null_count() > 0));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays);
}

Input Arrow(const Batch& batch, int64_t batch_rows) {
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto writer = arrow::ipc::MakeStreamWriter(out, batch->schema()).ValueOrDie();
  for (int64_t first = 0; first < batch->num_rows(); first += batch_rows) {
    EXPECT_OK(io::FromArrow(writer->WriteRecordBatch(*batch->Slice(first, batch_rows))));
  }
  EXPECT_OK(io::FromArrow(writer->Close()));
  return {io::Part::Bytes(out->Finish().ValueOrDie()->ToString(), "in.arrows")};
}

std::vector<double> Numbers(const Batch& rows, const std::string& column) {
  std::vector<double> numbers(rows->num_rows());
  EXPECT_OK(table::ReadNumbers(*rows->GetColumnByName(column), 0, numbers));
  return numbers;
}

std::vector<std::string> Texts(const Batch& rows, const std::string& column) {
  const std::shared_ptr<arrow::Array> cells = rows->GetColumnByName(column);
  std::vector<std::string> texts(rows->num_rows());
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = cells->GetScalar(i).ValueOrDie()->ToString();
  return texts;
}

double Mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

Batch Outcome::Read(int64_t begin, int64_t end) const {
  arrow::RecordBatchVector batches = {arrow::RecordBatch::MakeEmpty(plan->schema()).ValueOrDie()};
  EXPECT_OK(plan->Read(begin, end, runtime->pool(), [&](const Batch& batch) {
    EXPECT_GT(batch->num_rows(), 0);
    batches.push_back(batch);
    return io::FromArrow(batch->ValidateFull());
  }));
  return arrow::ConcatenateRecordBatches(batches).ValueOrDie();
}

std::string Outcome::Write(const std::string& name, int64_t begin, int64_t end) const {
  const auto out = arrow::io::BufferOutputStream::Create().ValueOrDie();
  EXPECT_OK(plan->Write(begin, end, {.name = name}, *out, runtime->pool()));
  return out->Finish().ValueOrDie()->ToString();
}

std::vector<Origin> Outcome::Lineage() const {
  const std::vector<double> bases = Numbers(new_rows, "ballast_base");
  const std::vector<double> neighbors = Numbers(new_rows, "ballast_neighbor");
  const std::vector<double> steps = Numbers(new_rows, "ballast_step");
  std::vector<Origin> origins(bases.size());
  for (size_t i = 0; i < origins.size(); ++i) {
    origins[i] = {std::llround(bases[i]), std::llround(neighbors[i]), steps[i]};
  }
  return origins;
}

std::map<int64_t, int> Outcome::BaseUses() const {
  std::map<int64_t, int> uses;
  for (const Origin& origin : Lineage()) ++uses[origin.base];
  return uses;
}

absl::StatusOr<Outcome> Oversample(const Input& input, const Options& options,
                                   const TestRuntime::Options& machine) {
  Outcome outcome = {.runtime = std::make_unique<TestRuntime>(machine)};
  ASSIGN_OR_RETURN(auto source, io::Source::Open(input, {}, outcome.runtime->pool()));
  ASSIGN_OR_RETURN(outcome.plan, MakePlan(std::move(source), options, *outcome.runtime));
  outcome.rows = outcome.Read(0, outcome.plan->rows());
  EXPECT_EQ(outcome.rows->num_rows(), outcome.plan->rows());
  outcome.new_rows = outcome.rows->Slice(
      std::max<int64_t>(outcome.rows->num_rows() - outcome.summary().rows_added, 0));
  return outcome;
}

Cloud Cloud::Blobs(const std::vector<int>& sizes, double distance, int columns) {
  std::mt19937 random(7);
  std::vector<int> labels;
  for (int label = 0; label < std::ssize(sizes); ++label) {
    labels.insert(labels.end(), sizes[label], label);
  }
  std::ranges::shuffle(labels, random);
  std::normal_distribution<double> normal;
  Cloud cloud;
  for (const int label : labels) {
    std::vector<double> point(columns);
    for (double& value : point) value = normal(random) + distance * label;
    cloud.Add(std::move(point), label);
  }
  return cloud;
}

void Cloud::Add(std::vector<double> point, int label) {
  points.push_back(std::move(point));
  labels.push_back(label);
}

std::string Cloud::Text() const {
  std::string text;
  for (size_t column = 0; column < points[0].size(); ++column) {
    absl::StrAppend(&text, "x", column, ",");
  }
  text += "label\n";
  for (size_t row = 0; row < points.size(); ++row) {
    for (const double value : points[row]) absl::StrAppendFormat(&text, "%#.17g,", value);
    absl::StrAppend(&text, labels[row], "\n");
  }
  return text;
}

std::vector<int64_t> Cloud::RowsOf(int label) const {
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    if (labels[row] == label) rows.push_back(row);
  }
  return rows;
}

std::vector<int64_t> Cloud::Nearest(int64_t row, int k,
                                    const std::function<bool(int64_t)>& eligible) const {
  std::vector<std::pair<double, int64_t>> others;
  for (int64_t other = 0; other < std::ssize(points); ++other) {
    if (other == row || (eligible && !eligible(other))) continue;
    double distance = 0;
    for (size_t column = 0; column < points[row].size(); ++column) {
      const double difference = points[row][column] - points[other][column];
      distance = std::fma(difference, difference, distance);
    }
    others.emplace_back(distance, other);
  }
  std::vector<int64_t> nearest(std::min<size_t>(k, others.size()));
  std::partial_sort(others.begin(), others.begin() + nearest.size(), others.end());
  for (size_t i = 0; i < nearest.size(); ++i) nearest[i] = others[i].second;
  return nearest;
}

std::vector<int64_t> Cloud::NearestOfItsClass(int64_t row, int k) const {
  return Nearest(row, k, [&](int64_t other) { return labels[other] == labels[row]; });
}

int Cloud::OtherClassCount(int64_t row, int k) const {
  return std::ranges::count_if(Nearest(row, k),
                               [&](int64_t other) { return labels[other] != labels[row]; });
}

void ExpectOnSegments(const Outcome& outcome, const Cloud& cloud) {
  const std::vector<Origin> origins = outcome.Lineage();
  ASSERT_FALSE(origins.empty());
  for (size_t column = 0; column < cloud.points[0].size(); ++column) {
    const std::vector<double> values =
        Numbers(outcome.new_rows, outcome.new_rows->column_name(column));
    for (size_t i = 0; i < origins.size(); ++i) {
      const double from = cloud.points[origins[i].base][column];
      const double to = cloud.points[origins[i].neighbor][column];
      ASSERT_EQ(values[i], from + origins[i].step * (to - from)) << "new row " << i;
    }
  }
}

void ExpectTrueNeighbors(const Outcome& outcome, const Cloud& cloud, int k) {
  std::map<int64_t, std::vector<int64_t>> nearest;
  for (const auto& [base, uses] : outcome.BaseUses()) {
    nearest[base] = cloud.NearestOfItsClass(base, k);
  }
  ASSERT_FALSE(nearest.empty());
  for (const Origin& origin : outcome.Lineage()) {
    ASSERT_THAT(nearest[origin.base], testing::Contains(origin.neighbor)) << "base " << origin.base;
  }
}

}  // namespace ballast::resample
