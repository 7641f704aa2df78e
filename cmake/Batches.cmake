# Compiles each target's sources in batches (a unity build). Most of a small file's time goes to
# instantiating and optimising templates that its neighbours use too, and a batch does that once.
#
# The files of a batch share their unnamed namespaces. A file therefore joins a batch only if it
# mentions no name that the files before it keep to themselves. Names are found by the project's
# formatting and naming rules. Batches are planned when CMake configures, so after an edit that gives
# two files the same private name, configure again: `cmake build`.

if(NOT BALLAST_BATCH_BYTES OR NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR BALLAST_SANITIZE)
  return()
endif()

set(ballast_name "k?[A-Z][A-Za-z0-9_]*")

# Sets `out` to a file's code, without comments, strings, or the characters that split CMake's lists.
function(ballast_read_code out file)
  file(READ ${file} code)
  string(REGEX REPLACE "//[^\n]*|\"[^\"\n]*\"" "" code "${code}")
  string(REGEX REPLACE "[][;\\]" "(" code "${code}")
  set(${out} "\n${code}" PARENT_SCOPE)
endfunction()

# Sets `out` to the names that the code declares on lines that are not indented.
function(ballast_declared_names out code)
  string(REGEX MATCHALL "\n[A-Za-z][^\n]*" lines "${code}")
  list(FILTER lines EXCLUDE REGEX "^\ntemplate <.*>$")
  set(names)
  foreach(line IN LISTS lines)
    if(line MATCHES "[\n *&](${ballast_name})( final| :| ?[({=])")
      list(APPEND names ${CMAKE_MATCH_1})
    endif()
  endforeach()
  set(${out} ${names} PARENT_SCOPE)
endfunction()

# Sets `private` to the names in a source's unnamed namespaces, and `used` to every name that it
# mentions with no qualifier. A source that defines macros gets neither.
function(ballast_source_names private used file)
  ballast_read_code(code ${file})
  set(declared)
  set(mentioned)
  if(NOT code MATCHES "\n#(define|undef)")
    string(REPLACE "\n}  \n" "\n@" code "${code}") # The end of a namespace, less its comment.
    string(REGEX MATCHALL "\nnamespace {[^@]*|\nstatic [^\n]*" unnamed "${code}")
    ballast_declared_names(declared "${unnamed}")
    string(REGEX MATCHALL "[^A-Za-z0-9_.>:]${ballast_name}" mentioned "${code}")
    list(TRANSFORM mentioned REPLACE "^.(.*)" "\\1")
    list(REMOVE_DUPLICATES mentioned)
  endif()
  set(${private} "${declared}" PARENT_SCOPE)
  set(${used} "${mentioned}" PARENT_SCOPE)
endfunction()

# Sets `out` to whether the lists named `first` and `second` have an item in common.
function(ballast_overlap out first second)
  set(rest "${${first}}")
  list(REMOVE_ITEM rest ${${second}})
  string(COMPARE NOTEQUAL "${rest}" "${${first}}" overlap)
  set(${out} ${overlap} PARENT_SCOPE)
endfunction()

# Puts each source into the first batch that has room for it and no name in conflict with it.
function(ballast_batch_sources target)
  get_target_property(sources ${target} SOURCES)
  set(headers ${sources})
  list(FILTER sources INCLUDE REGEX "\\.cc$")
  list(FILTER headers INCLUDE REGEX "\\.h$")
  set(public)
  foreach(header IN LISTS headers)
    ballast_read_code(code ${header})
    ballast_declared_names(names "${code}")
    list(APPEND public ${names})
  endforeach()

  list(LENGTH sources count)
  foreach(source IN LISTS sources)
    ballast_source_names(private used ${source})
    # Another file of a batch might include the header that has the same name.
    ballast_overlap(hides_public private public)
    if(hides_public OR used STREQUAL "")
      continue()
    endif()
    file(SIZE ${source} size)
    foreach(batch RANGE ${count})
      math(EXPR bytes "0${bytes_${batch}} + ${size}")
      ballast_overlap(takes_theirs used private_${batch})
      if(NOT bytes_${batch} OR (bytes LESS BALLAST_BATCH_BYTES AND NOT takes_theirs))
        set(bytes_${batch} ${bytes})
        list(APPEND private_${batch} ${private})
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${batch})
        break()
      endif()
    endforeach()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

get_property(targets GLOBAL PROPERTY BALLAST_TARGETS)
foreach(target IN LISTS targets)
  get_target_property(folder ${target} SOURCE_DIR)
  file(RELATIVE_PATH layer ${PROJECT_SOURCE_DIR} ${folder})
  # The macros of tests declare names that cannot be found here.
  if(NOT layer MATCHES "^(tests|bench|kernels/cuda)")
    ballast_batch_sources(${target})
  endif()
endforeach()
