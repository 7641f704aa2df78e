# Installs, beside the programs, the shared libraries that they need and the system does not
# provide, so that the installed folder can be moved to another machine.

if(POLICY CMP0207)
  install(CODE "cmake_policy(SET CMP0207 NEW)" ALL_COMPONENTS)
endif()

function(ballast_install_libraries component)
  install(RUNTIME_DEPENDENCY_SET ballast_${component}
          DESTINATION ${BALLAST_PRIVATE_LIBDIR} COMPONENT ${component} ${ARGN}
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|mvec|pthread|resolv|rt|util)\\.so"
          POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/")
endfunction()

ballast_install_libraries(runtime)

install(FILES CHANGELOG.md LICENSE README.md TYPE DOC COMPONENT runtime)
install(DIRECTORY docs TYPE DOC COMPONENT runtime)
install(DIRECTORY proto/ballast DESTINATION ${CMAKE_INSTALL_DATADIR}/ballast/proto
        COMPONENT runtime FILES_MATCHING PATTERN *.proto)

if(BALLAST_TESTS)
  ballast_install_libraries(testing EXCLUDE_FROM_ALL)
  install(DIRECTORY bench tests DESTINATION ${CMAKE_INSTALL_DATADIR}/ballast
          COMPONENT testing EXCLUDE_FROM_ALL
          REGEX "__pycache__|CMakeLists.txt|tests/deploy$|\\.(cc|h)$" EXCLUDE)
  install(PROGRAMS tools/demo.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/ballast/tools
          COMPONENT testing EXCLUDE_FROM_ALL)
endif()
