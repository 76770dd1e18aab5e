#pragma once

#include "../../c/common.h"
