ballast_library(ballast_test_devices SOURCES devices.* PUBLIC ballast_backends ballast_test_support)
target_compile_options(ballast_test_devices PRIVATE -O0)

ballast_subdirectories()
