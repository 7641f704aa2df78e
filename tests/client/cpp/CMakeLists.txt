ballast_test(client_test LINK ballast_client absl::crc32c)
