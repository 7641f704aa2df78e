ballast_test(server_test SOURCES *.cc *.h */*.cc */*.h
             LINK ballast_daemon ballast_backends absl::crc32c)
