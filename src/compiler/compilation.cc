#include "compiler/compilation.h"
#include "compiler/plan.h"
