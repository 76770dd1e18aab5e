#pragma once

#include <span>
#include <string>
#include <vector>

#include "nnfw/nnfw.h"

namespace circlet::onert_run {

struct Array {
  nnfw_tensorinfo info;
  std::string bytes;
};

size_t ByteCount(const nnfw_tensorinfo& info);
void SetShape(nnfw_tensorinfo& info, std::span<const int32_t> dims);

void FillRandomly(Array& array);

// ONE's HDF5 files, which hold /value/0, /value/1 and so on. Reading gives each array, whose type
// must be the file's, the file's shape and values.
void ReadHdf5(const std::string& path, std::vector<Array>& arrays);
std::string EncodeHdf5(const std::vector<Array>& arrays);

}  // namespace circlet::onert_run
