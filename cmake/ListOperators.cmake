# Run as a script, it writes the source file OUTPUT from the files under SOURCE_DIR, so that a new
# operator or kernel need not be named in any list.
#   WHAT=operators: AddOperators adds each struct in ops/*/*.h whose first member is kName.
#   WHAT=kernels:   AddKernels calls each Register function that backends/ref defines.

if(WHAT STREQUAL "operators")
  file(GLOB files RELATIVE ${SOURCE_DIR} ${SOURCE_DIR}/ops/*/*.h)
  set(pattern "\nstruct ([A-Za-z0-9]+)[^;]*string_view kName")
else()
  file(GLOB_RECURSE files RELATIVE ${SOURCE_DIR} ${SOURCE_DIR}/backends/ref/*.cc)
  set(pattern "\nvoid (Register[A-Za-z0-9]+)\\(KernelRegistry& registry\\)")
endif()

foreach(file IN LISTS files)
  file(READ ${SOURCE_DIR}/${file} text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  string(REGEX MATCHALL "${pattern}" matches "${text}")
  if(matches)
    string(APPEND includes "#include \"${file}\"\n")
  endif()
  # Only the compiler makes these, from nodes that it has checked.
  list(FILTER matches EXCLUDE REGEX ": RaisedOp ")
  foreach(match IN LISTS matches)
    string(REGEX REPLACE "${pattern}" "\\1" name "${match}")
    string(APPEND additions "  registry.Add<${name}>();\n")
    string(APPEND declarations "void ${name}(KernelRegistry& registry);\n")
    string(APPEND calls "  ${name}(registry);\n")
  endforeach()
endforeach()

if(WHAT STREQUAL "operators")
  set(source "${includes}#include \"ops/registry.h\"
namespace circlet {
void AddOperators(OpRegistry& registry) {\n${additions}}
}\n")
else()
  set(source "#include \"backends/ref/registry.h\"
namespace circlet::ref {
${declarations}void AddKernels(KernelRegistry& registry) {\n${calls}}
}\n")
endif()
file(WRITE ${OUTPUT} "${source}")
