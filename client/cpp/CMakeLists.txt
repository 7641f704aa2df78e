ballast_library(ballast_client PUBLIC ballast_base ballast_proto PRIVATE absl::cleanup)

# For programs outside this tree: `cmake --install build --component client`.
set(only_if_asked COMPONENT client EXCLUDE_FROM_ALL)
set(include_dir include/ballast)
install(TARGETS ballast_client ballast_base ballast_proto ARCHIVE DESTINATION lib ${only_if_asked})
install(FILES client.h options.h private_daemon.h DESTINATION ${include_dir}/client/cpp
        ${only_if_asked})
install(FILES ${PROJECT_SOURCE_DIR}/base/file_descriptor.h DESTINATION ${include_dir}/base
        ${only_if_asked})
install(DIRECTORY ${PROJECT_BINARY_DIR}/proto/generated/ DESTINATION ${include_dir}
        ${only_if_asked} FILES_MATCHING PATTERN *.pb.h)
install(FILES BallastConfig.cmake DESTINATION lib/cmake/Ballast ${only_if_asked})
