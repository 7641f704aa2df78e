find_package(OpenCL REQUIRED)

ballast_library(ballast_opencl SOURCES *.cc *.h neighbors/* svm/*
                PRIVATE ballast_kernels OpenCL::OpenCL)
target_compile_definitions(ballast_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(ballast_backends PRIVATE ballast_opencl)
target_compile_definitions(ballast_backends PRIVATE BALLAST_OPENCL)

# Each NAME.cl can be included as NAME.cl.inc, a string literal of its text.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_include_directories(ballast_opencl PRIVATE ${embedded})
file(GLOB_RECURSE programs CONFIGURE_DEPENDS *.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${programs})
foreach(program IN LISTS programs)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${program})
  file(READ ${program} text)
  file(CONFIGURE OUTPUT ${embedded}/${name}.inc CONTENT "R\"opencl(@text@)opencl\"\n" @ONLY)
endforeach()
