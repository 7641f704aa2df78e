find_package(SQLite3 REQUIRED)
if(NOT TARGET SQLite3::SQLite3) # Its name before CMake 4.3.
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()
find_package(Libevent CONFIG REQUIRED QUIET COMPONENTS core extra)

# The daemon's own code only passes work on to core, so it gains nothing from slower optimisation.
if(NOT BALLAST_SANITIZE)
  add_compile_options(-O1)
endif()

ballast_subdirectories()

ballast_library(ballast_daemon SOURCES addresses.* daemon.* server_info.* serve.*
                PUBLIC ballast_rpc)
ballast_program(ballastd SOURCES flags.* main.cc LINK ballast_daemon ballast_backends CLI11::CLI11)
