#include "arrays.h"
#include "base/error.h"

#ifdef CIRCLET_HAS_HDF5
#include <hdf5.h>

#include <algorithm>

namespace circlet::onert_run {
namespace {

class Handle {
 public:
  Handle(hid_t id, std::string_view failure) : id_(id) {
    if (id < 0) Throw(ErrorCode::kIo, failure);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

struct Types {
  hid_t memory;
  hid_t file;  // The byte orders are those that ONE writes.
};

Types TypesOf(NNFW_TYPE type) {
  switch (type) {
    case NNFW_TYPE_TENSOR_FLOAT32:
      return {H5T_NATIVE_FLOAT, H5T_IEEE_F32BE};
    case NNFW_TYPE_TENSOR_INT32:
      return {H5T_NATIVE_INT32, H5T_STD_I32LE};
    case NNFW_TYPE_TENSOR_INT64:
      return {H5T_NATIVE_INT64, H5T_STD_I64LE};
    case NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED:
      return {H5T_NATIVE_INT16, H5T_STD_I16LE};
    case NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED:
      return {H5T_NATIVE_INT8, H5T_STD_I8LE};
    case NNFW_TYPE_TENSOR_BOOL:
      return {H5T_NATIVE_UINT8, H5T_STD_U8LE};
    default:
      return {H5T_NATIVE_UINT8, H5T_STD_U8BE};
  }
}

void ReadArray(hid_t file, const std::string& name, Array& array) {
  const std::string damaged = Format("cannot read {}", name);
  const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT), Format("there is no {}", name));
  const Handle stored(H5Dget_type(dataset), damaged);
  const hid_t type = TypesOf(array.info.dtype).memory;
  RequireArgument(H5Tget_class(stored) == H5Tget_class(type) &&
                      H5Tget_size(stored) == H5Tget_size(type) &&
                      H5Tget_sign(stored) == H5Tget_sign(type),
                  "{} does not have the type of the model's input", name);
  const Handle space(H5Dget_space(dataset), damaged);
  hsize_t sizes[H5S_MAX_RANK];
  const int rank = H5Sget_simple_extent_dims(space, sizes, nullptr);
  RequireArgument(rank >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL &&
                      std::all_of(sizes, sizes + rank, [](hsize_t n) { return n <= INT32_MAX; }),
                  "{} has no usable shape", name);
  SetShape(array.info, std::vector<int32_t>(sizes, sizes + rank));
  array.bytes.resize(ByteCount(array.info));
  if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.bytes.data()) < 0) {
    Throw(ErrorCode::kIo, damaged);
  }
}

constexpr const char* kCannotEncode = "cannot make an HDF5 file";

void WriteArray(hid_t group, const std::string& name, const Array& array) {
  const Types types = TypesOf(array.info.dtype);
  const std::vector<hsize_t> sizes(array.info.dims, array.info.dims + array.info.rank);
  const Handle space(H5Screate_simple(array.info.rank, sizes.data(), nullptr), kCannotEncode);
  const Handle dataset(
      H5Dcreate2(group, name.c_str(), types.file, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
      kCannotEncode);
  if (H5Dwrite(dataset, types.memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.bytes.data()) < 0) {
    Throw(ErrorCode::kIo, kCannotEncode);
  }
}

}  // namespace

void ReadHdf5(const std::string& path, std::vector<Array>& arrays) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  try {
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), "cannot open it as HDF5");
    for (size_t i = 0; i < arrays.size(); ++i) ReadArray(file, Format("/value/{}", i), arrays[i]);
  } catch (...) {
    RethrowAt(path);
  }
}

std::string EncodeHdf5(const std::vector<Array>& arrays) {
  constexpr size_t kGrowthBytes = 1 << 20;
  const Handle in_memory(H5Pcreate(H5P_FILE_ACCESS), kCannotEncode);
  H5Pset_fapl_core(in_memory, kGrowthBytes, false);
  const Handle file(H5Fcreate("onert_run", H5F_ACC_TRUNC, H5P_DEFAULT, in_memory), kCannotEncode);
  const Handle group(H5Gcreate2(file, "value", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                     kCannotEncode);
  for (size_t i = 0; i < arrays.size(); ++i) WriteArray(group, std::to_string(i), arrays[i]);
  H5Fflush(file, H5F_SCOPE_GLOBAL);
  std::string image(std::max<ssize_t>(H5Fget_file_image(file, nullptr, 0), 0), '\0');
  if (H5Fget_file_image(file, image.data(), image.size()) <= 0)
    Throw(ErrorCode::kIo, kCannotEncode);
  return image;
}

}  // namespace circlet::onert_run
#else
namespace circlet::onert_run {

constexpr const char* kNoHdf5 = "this onert_run was built without libhdf5; use raw files";

void ReadHdf5(const std::string&, std::vector<Array>&) { Throw(ErrorCode::kUnsupported, kNoHdf5); }
std::string EncodeHdf5(const std::vector<Array>&) { Throw(ErrorCode::kUnsupported, kNoHdf5); }

}  // namespace circlet::onert_run
#endif
