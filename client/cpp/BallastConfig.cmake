# find_package(Ballast CONFIG) gives the target Ballast::client. It needs the Abseil, crc32c,
# Protocol Buffers and gRPC that Ballast was built with.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl CONFIG)
find_dependency(Crc32c CONFIG)
find_dependency(Protobuf CONFIG)
find_dependency(gRPC CONFIG)

if(NOT TARGET Ballast::client)
  get_filename_component(_ballast ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
  add_library(Ballast::client INTERFACE IMPORTED)
  target_compile_features(Ballast::client INTERFACE cxx_std_20)
  target_include_directories(Ballast::client INTERFACE ${_ballast}/include/ballast)
  target_link_libraries(Ballast::client INTERFACE
    ${_ballast}/lib/libballast_client.a ${_ballast}/lib/libballast_base.a
    ${_ballast}/lib/libballast_proto.a
    gRPC::grpc++ protobuf::libprotobuf Crc32c::crc32c absl::statusor absl::str_format
    utf8_range::utf8_validity Threads::Threads)
  unset(_ballast)
endif()
