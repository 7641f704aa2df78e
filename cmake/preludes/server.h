#pragma once

#include "cmake/preludes/calls.h"
#include "cmake/preludes/tables.h"
