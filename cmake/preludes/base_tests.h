#pragma once

#include "cmake/preludes/base.h"
#include "gmock/gmock.h"
