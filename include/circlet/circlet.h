#pragma once

// The whole C++ API: load a Model, compile it into a CompiledModel, run that in a Session.

#include "circlet/compiled_model.h"
#include "circlet/custom_op.h"
#include "circlet/error.h"
#include "circlet/fit.h"
#include "circlet/inspect.h"
#include "circlet/interrupt.h"
#include "circlet/model.h"
#include "circlet/profile.h"
#include "circlet/session.h"
