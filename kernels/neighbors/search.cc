#include "kernels/neighbors/search.h"
