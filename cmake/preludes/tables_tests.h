#pragma once

#include "cmake/preludes/tables.h"
#include "gmock/gmock.h"
