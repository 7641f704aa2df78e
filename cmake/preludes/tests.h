#pragma once

#include "cmake/preludes/server.h"
#include "gmock/gmock.h"
