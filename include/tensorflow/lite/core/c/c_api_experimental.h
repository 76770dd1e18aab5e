#pragma once

#include "../../c/c_api_experimental.h"
