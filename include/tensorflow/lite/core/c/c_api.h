#pragma once

#include "../../c/c_api.h"
