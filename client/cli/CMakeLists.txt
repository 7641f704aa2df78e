ballast_program(ballast SOURCES *.cc *.h */*.cc */*.h
                LINK ballast_client absl::log_globals CLI11::CLI11)
add_dependencies(ballast ballast_proto_comments)

# The links under LIBSVM's names have a folder of their own, so that they shadow its programs only
# for those who put that folder on their PATH.
set(links ${PROJECT_BINARY_DIR}/libexec/ballast)
file(MAKE_DIRECTORY ${links})
foreach(tool svm-train svm-predict svm-scale)
  file(CREATE_LINK ../../bin/ballast ${links}/${tool} SYMBOLIC)
endforeach()
install(DIRECTORY ${links} DESTINATION libexec COMPONENT runtime)
