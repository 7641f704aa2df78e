// The one mapping between the wire's options and core's. An enum value that this release does not
// know is InvalidArgument.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "ballast/v1/data.pb.h"
#include "ballast/v1/oversample.pb.h"
#include "ballast/v1/undersample.pb.h"
#include "base/request_fields.h"
#include "core/io/read_options.h"
#include "core/io/sink.h"
#include "core/resample/options.h"
#include "core/table/columns.h"
#include "core/table/features/feature_encoder.h"
#include "core/undersample/options.h"

namespace ballast::server {

// Returns the bool, int32, int64, double and string fields that the message sets, other than lists.
RequestFields FieldsOf(const google::protobuf::Message& wire);

absl::StatusOr<io::ReadOptions> FromWire(const v1::Input& input);
absl::StatusOr<io::SinkOptions> FromWire(std::string name, v1::Format format,
                                         v1::Compression compression);
// A column whose role is unspecified is carried.
absl::StatusOr<table::Role> FromWire(v1::Column::Role role);

absl::StatusOr<std::vector<resample::ControlPoint>> ControlPointsOf(
    const google::protobuf::Map<std::string, double>& wire);
// Leaves `values` as it is if the field is unspecified.
absl::Status ReadValues(v1::OversampleOptions::Values wire, resample::Values& values);

// A method is matched by its name: KMEANS is "kmeans". A name that the enum lacks is unspecified.
absl::StatusOr<std::string> MethodFromWire(v1::OversampleOptions::Method method);
v1::OversampleOptions::Method MethodToWire(std::string_view method);

// Validates the options, and writes core's defaults into the fields that `wire` leaves open.
absl::StatusOr<resample::Options> Resolve(v1::OversampleOptions& wire);
absl::StatusOr<undersample::Options> Resolve(v1::UndersampleOptions& wire);

v1::Format ToWire(io::Format format);
// Returns ENCODING_UNSPECIFIED for a name that the enum does not list.
v1::Encoding EncodingToWire(std::string_view name);
v1::Scaling ToWire(table::Scaling scaling);
v1::Column::Role ToWire(table::Role role);
v1::OversampleOptions::Categories ToWire(resample::Categories categories);

}  // namespace ballast::server
