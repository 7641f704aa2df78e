ballast_subdirectories()

ballast_library(ballast_daemon SOURCES daemon.* PUBLIC ballast_service PRIVATE absl::log)
ballast_program(ballastd SOURCES flags.* main.cc
                LINK ballast_daemon ballast_backends CLI11::CLI11 absl::log absl::log_globals
                     absl::log_initialize)
