#include "moving_average.h"

void circlet_register_custom_ops_v1(circlet::CustomOps& ops) { MovingAverage::Register(ops); }
