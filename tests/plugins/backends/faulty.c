// A plug-in in plain C that is built once for each way in which one can be unusable.

#include <circlet/backend.h>

static const CircletError kNoDevice = {CIRCLET_BACKEND_UNAVAILABLE, "the device is unplugged"};

static const CircletError* Initialize(const char** device) {
  (void)device;
  return &kNoDevice;
}

static const CircletOperator* Operators(size_t* count) {
  static const CircletOperator kRelu = {"RELU", 1 << CIRCLET_FLOAT32};
  *count = 1;
  return &kRelu;
}

// Stands for the functions that must not be called after the initializer has failed.
static void Unreachable(void) { __builtin_trap(); }
#define UNREACHABLE(member) .member = (__typeof__(((CircletBackend*)0)->member))Unreachable

#ifdef FAULT_NO_ENTRY
#define circlet_backend misspelled
#endif

const CircletBackend* circlet_backend(const CircletHost* host) {
  (void)host;
  static CircletBackend table = {.version = CIRCLET_BACKEND_VERSION,
                                 .initialize = Initialize,
                                 .operators = Operators,
                                 UNREACHABLE(create_context),
                                 UNREACHABLE(destroy_context),
                                 UNREACHABLE(device),
                                 UNREACHABLE(supports),
                                 UNREACHABLE(create_instance),
                                 UNREACHABLE(destroy_instance),
                                 UNREACHABLE(plan)};
#if defined(FAULT_FUTURE)
  table.version = CIRCLET_BACKEND_VERSION + 1;
#elif defined(FAULT_INCOMPLETE)
  table.plan = NULL;
#endif
  return &table;
}
