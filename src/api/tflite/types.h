#pragma once

// TfLiteType, whose values LiteRtElementType shares.

#include <cstddef>
#include <iterator>

#include "circlet/data_type.h"

namespace circlet::tflite_c {

struct TypeEntry {
  DataType dtype;
  const char* name;
};

// By TfLiteType, from 1.
inline constexpr TypeEntry kTypes[] = {
    {DataType::kFloat32, "FLOAT32"},   {DataType::kInt32, "INT32"},
    {DataType::kUint8, "UINT8"},       {DataType::kInt64, "INT64"},
    {DataType::kString, "STRING"},     {DataType::kBool, "BOOL"},
    {DataType::kInt16, "INT16"},       {DataType::kComplex64, "COMPLEX64"},
    {DataType::kInt8, "INT8"},         {DataType::kFloat16, "FLOAT16"},
    {DataType::kFloat64, "FLOAT64"},   {DataType::kComplex128, "COMPLEX128"},
    {DataType::kUint64, "UINT64"},     {DataType::kResource, "RESOURCE"},
    {DataType::kOpaque, "VARIANT"},    {DataType::kUint32, "UINT32"},
    {DataType::kUint16, "UINT16"},     {DataType::kInt4, "INT4"},
    {DataType::kBFloat16, "BFLOAT16"}, {DataType::kInt2, "INT2"},
    {DataType::kUint4, "UINT4"},
};

// 0, which is no type, if TFLite lacks it.
constexpr int TypeCode(DataType dtype) {
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    if (kTypes[i].dtype == dtype) return static_cast<int>(i + 1);
  }
  return 0;
}

// Null if the code names no type.
constexpr const TypeEntry* FindType(int code) {
  return code >= 1 && code <= std::ssize(kTypes) ? &kTypes[code - 1] : nullptr;
}

}  // namespace circlet::tflite_c
