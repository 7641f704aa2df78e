// For the layers that see Arrow.

#pragma once

#include "arrow/api.h"
#include "arrow/compute/api.h"
#include "arrow/io/api.h"
#include "cmake/preludes/base.h"
