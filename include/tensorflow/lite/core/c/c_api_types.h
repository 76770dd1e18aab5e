#pragma once

#include "../../c/c_api_types.h"
