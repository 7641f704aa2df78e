# The wire contract as C++. Sources include it as "ballast/v1/job.pb.h".

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS ballast/v1/*.proto grpc/health/v1/*.proto)

# ballast_proto_library(<name> [ROOT <path>] [FOLDER <folder>] MESSAGES <stem>...
#                       [SERVICES <stem>...] LINK <target>...)
function(ballast_proto_library name)
  cmake_parse_arguments(ARG "" "ROOT;FOLDER" "MESSAGES;SERVICES;LINK" ${ARGN})
  if(NOT ARG_ROOT)
    set(ARG_ROOT ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  if(NOT ARG_FOLDER)
    set(ARG_FOLDER ballast/v1)
  endif()
  set(outputs)
  foreach(stem IN LISTS ARG_MESSAGES ARG_SERVICES)
    set(base ${generated}/${ARG_FOLDER}/${stem})
    set(files ${base}.pb.cc ${base}.pb.h)
    set(generators --cpp_out=${generated})
    if(stem IN_LIST ARG_SERVICES)
      list(APPEND files ${base}.grpc.pb.cc ${base}.grpc.pb.h)
      list(APPEND generators --grpc_out=${generated}
           --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(
      OUTPUT ${files}
      COMMAND protobuf::protoc --proto_path=. ${generators} ${ARG_FOLDER}/${stem}.proto
      WORKING_DIRECTORY ${ARG_ROOT}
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
  if(BALLAST_BATCH_BYTES AND CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT BALLAST_SANITIZE)
    # Each generated file defines these names for itself, so in one batch each needs its own.
    set(renaming "#define JOIN_EXPANDED(a, b) a##b\n#define JOIN(a, b) JOIN_EXPANDED(a, b)")
    foreach(private schemas file_default_instances _static_init2_)
      string(APPEND renaming "\n#define ${private} JOIN(${private}, FILE_ID)")
    endforeach()
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                          UNITY_BUILD_UNIQUE_ID FILE_ID UNITY_BUILD_CODE_BEFORE_INCLUDE "${renaming}")
  endif()
endfunction()

# The model file, which core reads and writes. It needs no gRPC.
ballast_proto_library(ballast_model_proto MESSAGES model LINK protobuf::libprotobuf)

# ONNX's own definition of its files comes with its headers or with its Python package.
file(GLOB python_packages ${Protobuf_DIR}/../../python3.*/site-packages)
find_path(ONNX_PROTO_ROOT onnx/onnx.proto HINTS ${python_packages} REQUIRED)
ballast_proto_library(ballast_onnx_proto ROOT ${ONNX_PROTO_ROOT} FOLDER onnx MESSAGES onnx
                      LINK protobuf::libprotobuf)

ballast_proto_library(ballast_proto
                      MESSAGES data dataset evaluate explain inspect job oversample planning
                               server_info svm tune undersample
                      SERVICES service LINK protobuf::libprotobuf gRPC::grpc++)

# Generated C++ drops the comments, from which the command makes its flags. They can be included as
# "ballast/v1/commented_descriptors.inc", the bytes of a FileDescriptorSet.
set(commented ${generated}/ballast/v1/commented_descriptors)
file(GLOB commented_protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ballast/v1/*.proto)
file(MAKE_DIRECTORY ${generated}/ballast/v1)
add_custom_command(
  OUTPUT ${commented}.inc
  BYPRODUCTS ${commented}.binpb
  COMMAND protobuf::protoc --proto_path=. --include_source_info
          --descriptor_set_out=${commented}.binpb ${commented_protos}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${commented}.binpb -DOUTPUT=${commented}.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${protos}
  COMMENT "Embedding the comments of the protos"
  VERBATIM)
add_custom_target(ballast_proto_comments DEPENDS ${commented}.inc)
add_dependencies(ballast_generated ballast_proto_comments)

# What reflection serves. No code refers to the descriptions of the services, so the linker would
# leave them out.
ballast_proto_library(ballast_reflected_proto FOLDER grpc/health/v1 MESSAGES health
                      LINK ballast_proto)
target_link_options(ballast_reflected_proto INTERFACE
                    LINKER:--undefined=descriptor_table_ballast_2fv1_2fservice_2eproto
                    LINKER:--undefined=descriptor_table_grpc_2fhealth_2fv1_2fhealth_2eproto)
