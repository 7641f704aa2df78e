# The wire contract as C++. Sources include it as "ballast/v1/job.pb.h".

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS ballast/v1/*.proto)

# ballast_proto_library(<name> MESSAGES <stem>... [SERVICES <stem>...] LINK <target>...)
function(ballast_proto_library name)
  cmake_parse_arguments(ARG "" "" "MESSAGES;SERVICES;LINK" ${ARGN})
  set(outputs)
  foreach(stem IN LISTS ARG_MESSAGES ARG_SERVICES)
    set(base ${generated}/ballast/v1/${stem})
    set(files ${base}.pb.cc ${base}.pb.h)
    set(generators --cpp_out=${generated})
    if(stem IN_LIST ARG_SERVICES)
      list(APPEND files ${base}.grpc.pb.cc ${base}.grpc.pb.h)
      list(APPEND generators --grpc_out=${generated}
           --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(
      OUTPUT ${files}
      COMMAND protobuf::protoc --proto_path=. ${generators} ballast/v1/${stem}.proto
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      DEPENDS ${protos}
      COMMENT "Generating C++ from ${stem}.proto"
      VERBATIM)
    list(APPEND outputs ${files})
  endforeach()
  add_custom_target(${name}_sources DEPENDS ${outputs})
  add_dependencies(ballast_generated ${name}_sources)

  add_library(${name} STATIC ${outputs})
  add_dependencies(${name} ${name}_sources)
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  # Generated code is long, and is never where the time goes.
  target_compile_options(${name} PRIVATE -O1 -w)
endfunction()

# The model file, which core reads and writes. It needs no gRPC.
ballast_proto_library(ballast_model_proto MESSAGES model LINK protobuf::libprotobuf)

ballast_proto_library(ballast_proto
                      MESSAGES data dataset evaluate inspect job oversample server_info svm tune
                      SERVICES service LINK protobuf::libprotobuf gRPC::grpc++)
