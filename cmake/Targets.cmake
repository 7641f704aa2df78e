# How a folder becomes a target.

include(GNUInstallDirs)

set(BALLAST_PRIVATE_LIBDIR lib/ballast)
set(CMAKE_INSTALL_RPATH $ORIGIN/../${BALLAST_PRIVATE_LIBDIR})

# Sets `out` to the sources, headers included, that match the patterns (default: the whole folder).
function(ballast_sources out)
  set(patterns ${ARGN})
  if(NOT patterns)
    set(patterns *.cc *.h *.cu *.cuh)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Fails the build of `target` when one of its sources includes what its layer may not see.
function(ballast_check_layers target)
  get_target_property(sources ${target} SOURCES)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${target}.layers)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DSOURCES=${sources}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${sources} ${script}
    COMMENT "Checking the includes of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE ${stamp})
endfunction()

# ballast_library(<name> [SOURCES <pattern>...] [PUBLIC <target>...] [PRIVATE <target>...])
function(ballast_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  ballast_sources(sources ${ARG_SOURCES})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  set_property(GLOBAL APPEND PROPERTY BALLAST_TARGETS ${name})
  ballast_check_layers(${name})
endfunction()

# ballast_program(<name> [COMPONENT <component>] [SOURCES <pattern>...] [LINK <target>...])
# Users get the component `runtime`, the default. `testing` is installed only when asked for.
function(ballast_program name)
  cmake_parse_arguments(ARG "" "COMPONENT" "SOURCES;LINK" ${ARGN})
  ballast_sources(sources ${ARG_SOURCES})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  set_property(GLOBAL APPEND PROPERTY BALLAST_TARGETS ${name})
  ballast_check_layers(${name})
  if(ARG_COMPONENT)
    install(TARGETS ${name} RUNTIME_DEPENDENCY_SET ballast_${ARG_COMPONENT}
            COMPONENT ${ARG_COMPONENT} EXCLUDE_FROM_ALL)
  else()
    install(TARGETS ${name} RUNTIME_DEPENDENCY_SET ballast_runtime COMPONENT runtime)
  endif()
endfunction()

# ballast_test(<name> [OPTIMIZE] [SOURCES <pattern>...] [LINK <target>...])
# Test code is compiled without optimisation, which halves its build, unless it says OPTIMIZE.
function(ballast_test name)
  cmake_parse_arguments(ARG "OPTIMIZE" "" "SOURCES;LINK" ${ARGN})
  ballast_program(${name} COMPONENT testing SOURCES ${ARG_SOURCES}
                  LINK ${ARG_LINK} ballast_test_support GTest::gmock_main)
  if(NOT ARG_OPTIMIZE)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 600)
endfunction()

# Adds every folder below this one that has a CMakeLists.txt.
function(ballast_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
