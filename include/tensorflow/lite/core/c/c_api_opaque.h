#pragma once

#include "../../c/c_api_opaque.h"
