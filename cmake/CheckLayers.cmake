# Script: fails if a file in SOURCES includes a header that its top-level folder under ROOT may not
# see. docs/internals/architecture.md draws the layers.

set(gpu "cuda|cub/|CL/|kernels/(cpu|cuda|opencl)/")
set(tables "arrow/|parquet/")
set(hidden_from_base "kernels/|core/|server/|client/|ballast/|grpc|${tables}|${gpu}")
set(hidden_from_kernels "core/|server/|client/|ballast/|grpc|${tables}")
set(hidden_from_core "server/|client/|ballast/v1/([^m]|m[^o])|grpc|${gpu}")
set(hidden_from_server "client/|${gpu}")
set(hidden_from_client "kernels/|core/|server/|${gpu}")

foreach(source IN LISTS SOURCES)
  file(RELATIVE_PATH path ${ROOT} ${source})
  string(REGEX MATCH "^[^/]+" layer ${path})
  if(DEFINED hidden_from_${layer})
    file(STRINGS ${source} found REGEX "^#include [\"<](${hidden_from_${layer}})")
    if(found)
      message(FATAL_ERROR "${path}: ${layer}/ may not have ${found}")
    endif()
  endif()
endforeach()
