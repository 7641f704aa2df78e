# Instruments every target for the sanitizers that BALLAST_SANITIZE lists. The libraries stay as
# they were built, which is the reason for most of what follows.

if(NOT BALLAST_SANITIZE)
  return()
endif()

# Coverage for libFuzzer goes everywhere, but its main() only into the fuzz targets.
string(REPLACE fuzzer fuzzer-no-link sanitizers ${BALLAST_SANITIZE})
set(flags -fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1
          "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/sanitizer_prelude.h")
if(BALLAST_SANITIZE MATCHES undefined)
  # With these, GCC cannot compare addresses in Abseil's constant expressions.
  list(APPEND flags -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
endif()

# NDEBUG stays defined, since Abseil lacks the symbols that its headers use without it.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# For the prelude, in targets that do not link Abseil.
find_package(absl CONFIG REQUIRED)
include_directories(SYSTEM $<TARGET_PROPERTY:absl::config,INTERFACE_INCLUDE_DIRECTORIES>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
add_link_options(-fsanitize=${sanitizers})
