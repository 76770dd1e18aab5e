#pragma once

// The plug-in interface, in C. A back end is a shared library, libcirclet-backend-<id>.so, that
// exports circlet_backend() and links nothing of circlet. It is never unloaded, and no exception
// may cross these functions. circlet/plugin.h wraps them for C++.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Goes up whenever a struct below gains members, which it does only at its end. circlet loads
// plug-ins of its own version or an earlier one.
#define CIRCLET_BACKEND_VERSION 2

// The values of circlet::ErrorCode that a back end has use for.
enum {
  CIRCLET_INVALID_ARGUMENT = 0,
  CIRCLET_UNSUPPORTED = 2,
  CIRCLET_OUT_OF_MEMORY = 4,
  CIRCLET_BACKEND_UNAVAILABLE = 5,
  CIRCLET_RUN_FAILED = 6,
};

// Returned by whatever can fail, in both directions; null is success. It belongs to the side that
// returned it, and is valid until that thread next calls that side.
typedef struct CircletError {
  int32_t code;
  const char* message;
} CircletError;

// The values of circlet::DataType, which has the rest.
enum {
  CIRCLET_FLOAT32 = 0,
  CIRCLET_FLOAT16 = 1,
  CIRCLET_INT32 = 2,
  CIRCLET_UINT8 = 3,
  CIRCLET_INT64 = 4,
  CIRCLET_BOOL = 6,
  CIRCLET_INT16 = 7,
  CIRCLET_INT8 = 9,
};

// How a tensor of rank 4 is ordered in memory. Other ranks are always row-major.
typedef enum CircletLayout { CIRCLET_NHWC = 0, CIRCLET_NCHW = 1 } CircletLayout;

typedef struct CircletNode CircletNode;

// Tensors, nodes and attributes are valid during the call that receives them. Within that call a
// tensor has one address. They have passed their operator's checks, and no tensor is empty.
typedef struct CircletTensor {
  int32_t type;
  int32_t rank;
  const int64_t* shape;  // NHWC, whatever the layout.
  int64_t elements;      // At most INT32_MAX.
  size_t bytes;
  const void* data;  // A constant's values, row-major; otherwise null. They outlive the steps.
  bool is_variable;  // State that the node changes in place: see CircletHost::update.

  // real = scale * (value - zero_point). Several run along `quantized_dimension` or, if
  // `block_size` is not 0, each covers that many values of the last axis.
  size_t scale_count;
  const float* scales;
  const int32_t* zero_points;
  int32_t quantized_dimension;
  int32_t block_size;

  // Its links within the sequence that is being planned.
  const CircletNode* producer;  // Null if it comes from outside.
  size_t consumer_count;        // One for each input that names it.
  const CircletNode* const* consumers;
  bool escapes;  // Needed outside the sequence, so it cannot be fused away.
} CircletTensor;

struct CircletNode {
  const char* op;      // The schema's name; the custom code for a CUSTOM node.
  const char* name;    // For messages.
  bool custom_kernel;  // The application has a kernel for it: see CircletHost::add_custom_kernel.
  size_t input_count;
  const CircletTensor* const* inputs;  // Null where an optional input is absent.
  size_t output_count;
  const CircletTensor* const* outputs;
};

// A scalar is a list of one. Booleans and enums are integers.
typedef struct CircletAttribute {
  size_t int_count;
  const int64_t* ints;
  size_t float_count;
  const float* floats;
  size_t byte_count;
  const char* bytes;
} CircletAttribute;

// Where a buffer is at present. A step keeps the pointer and reads it on each run, since buffers
// move between runs. On the host it is aligned only for its elements.
typedef struct CircletBuffer {
  void* data;     // The address; in the back end's own memory, a handle from `allocate`.
  size_t offset;  // From that handle. Always 0 on the host.
  size_t bytes;
} CircletBuffer;

// Valid for as long as the context.
typedef struct CircletOptions {
  size_t count;  // Of the options given as "<id>.<key>". A back end refuses those it does not know.
  const char* const* keys;
  const char* const* values;
  int32_t threads;
  size_t custom_op_count;  // The custom codes that the application has kernels for.
  const char* const* custom_ops;
  bool fast;  // Since version 2. Matrix products may round their operands to 16 bits.
} CircletOptions;

// Weights as signed codes, whatever their format. Along a row, which is one index of the tensor's
// first axis, each `run` values share a scale and an offset: value = scale * code + offset.
typedef struct CircletCodeFormat {
  int32_t bits;  // At most 8.
  int64_t run;
  bool has_offsets;  // If not, they are all 0.
} CircletCodeFormat;

typedef struct CircletPlanner CircletPlanner;
typedef struct CircletRun CircletRun;

// What circlet offers a back end. To plan, it declares the buffers of one step, then adds that
// step, and so on. From the declarations follow all copies, permutes, ordering and arenas.
typedef struct CircletHost {
  uint32_t version;

  // By the schema's name, such as "stride_w"; null if the operator has none of that name. Names
  // with a leading dot are worked out by circlet: docs/writing-a-backend.md lists them.
  const CircletAttribute* (*attribute)(const CircletNode* node, const char* name);

  // A tensor in this back end's memory, permuted and copied there first if it must be. For a
  // constant that happens once in a compilation.
  const CircletError* (*read)(CircletPlanner* planner, const CircletTensor* tensor,
                              CircletLayout layout, const CircletBuffer** buffer);
  // A tensor that no step writes is never allocated. Several steps may each write a part.
  const CircletError* (*write)(CircletPlanner* planner, const CircletTensor* tensor,
                               CircletLayout layout, const CircletBuffer** buffer);
  // A variable input, read and written in place. Host memory only.
  const CircletError* (*update)(CircletPlanner* planner, const CircletTensor* tensor,
                                const CircletBuffer** buffer);
  // Says that the step is still right if `output` has the address of `input`.
  const CircletError* (*allow_in_place)(CircletPlanner* planner, const CircletBuffer* output,
                                        const CircletBuffer* input);
  // Planned memory for scratch or for a private layout. Each step that uses it declares so.
  const CircletError* (*new_private)(CircletPlanner* planner, size_t bytes,
                                     const CircletBuffer** buffer);
  const CircletError* (*use_private)(CircletPlanner* planner, const CircletBuffer* buffer,
                                     bool writes);

  // Ends a step that does the work of `nodes`; `kernel` names it in profiles. circlet owns `state`
  // from here on, even if the call fails, and destroys it before the instance.
  const CircletError* (*add_step)(CircletPlanner* planner, const char* kernel,
                                  const CircletNode* const* nodes, size_t node_count,
                                  const CircletError* (*run)(void* state, CircletRun* run),
                                  void* state, void (*destroy)(void* state));
  // In place of a step: the output is the NHWC bytes of the first input, under another shape.
  const CircletError* (*add_view)(CircletPlanner* planner, const CircletNode* node);
  // In place of a step: runs the application's kernel. Host memory only.
  const CircletError* (*add_custom_kernel)(CircletPlanner* planner, const CircletNode* node);

  // What `make` derives from the constant inputs of `nodes`, such as packed weights on the device.
  // It is made once for each `kind` (any address in the plug-in) and `variant`, shared by all
  // sessions and shapes, and destroyed after the steps and before the context.
  const CircletError* (*packed)(CircletPlanner* planner, const CircletNode* const* nodes,
                                size_t node_count, const void* kind, uint64_t variant,
                                const CircletError* (*make)(void* argument, void** made),
                                void* argument, void (*destroy)(void* made), const void** result);

  // For a running step: spreads tasks over the session's threads, numbered from 0 to below
  // CircletOptions::threads, and returns when all are done.
  void (*parallel_for)(CircletRun* run, size_t count,
                       void (*task)(const void* argument, size_t index, int32_t thread),
                       const void* argument);

  // Since version 2, for constants of any weight format. Any thread may call them during the call
  // that received the tensor. `decode` gives `count` real values from `first` on. `code_format` is
  // false for weights that have no such form, and `unpack_row` is for the others.
  const CircletError* (*decode)(const CircletTensor* tensor, int64_t first, size_t count,
                                float* values);
  bool (*code_format)(const CircletTensor* tensor, CircletCodeFormat* format);
  const CircletError* (*unpack_row)(const CircletTensor* tensor, int64_t row, int8_t* codes,
                                    float* scales, float* offsets);
} CircletHost;

// A row of the kernel table. "CUSTOM" stands for the application's kernels.
typedef struct CircletOperator {
  const char* op;
  uint32_t types;  // Bit t is set if the node's main input, usually its first, may have type t.
} CircletOperator;

typedef struct CircletBackend {
  uint32_t version;  // CIRCLET_BACKEND_VERSION

  // Once for each process, on first use. An error makes the back end unavailable. The name of the
  // default device must stay valid.
  const CircletError* (*initialize)(const char** device);
  // The kernel table, which must stay valid. It is wanted even if `initialize` failed.
  const CircletOperator* (*operators)(size_t* count);

  // A context serves one compilation. Several threads may use it at once.
  const CircletError* (*create_context)(const CircletOptions* options, void** context);
  void (*destroy_context)(void* context);
  const char* (*device)(void* context);
  // Asked about nodes that are in the kernel table. An error declines, and is the reason shown.
  const CircletError* (*supports)(void* context, const CircletNode* node);

  // An instance serves one session, and one thread at a time. Steps on host memory are the
  // exception: the parallel executor runs those at once whose buffers allow it.
  const CircletError* (*create_instance)(void* context, void** instance);
  void (*destroy_instance)(void* instance);
  // Turns a sequence into steps, for each new set of shapes. The nodes are in a runnable order and
  // no path leaves them and comes back. After an error, the node at fault goes to another back end.
  const CircletError* (*plan)(void* instance, const CircletNode* const* nodes, size_t node_count,
                              CircletPlanner* planner);

  // For a back end with its own memory. Null, or an alignment of 0, means the host's.
  size_t (*memory_alignment)(void* context);  // Of offsets. A power of two.
  const CircletError* (*allocate)(void* context, size_t bytes, void** handle);
  void (*release)(void* context, void* handle);
  // These and the instance's steps need only take effect in the order of the calls. `source` may
  // be reused once `upload` returns; `target` need not be filled until `wait` has.
  const CircletError* (*upload)(void* instance, const void* source, const CircletBuffer* target);
  const CircletError* (*download)(void* instance, const CircletBuffer* source, void* target);
  const CircletError* (*wait)(void* instance);
} CircletBackend;

// The one symbol that a plug-in exports. It keeps `host`, which stays valid, and does nothing else.
__attribute__((visibility("default"))) const CircletBackend* circlet_backend(
    const CircletHost* host);

#ifdef __cplusplus
}
#endif
