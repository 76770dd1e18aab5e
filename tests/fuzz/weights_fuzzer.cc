// The input is laid over a good file of packed weights, whose index is then signed again, so that
// its digest does not hide the checks behind it.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "base/output_files.h"
#include "compiler/weights/cache_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace circlet;
  constexpr size_t kIndexDigest = 48, kIndex = 64, kIndexBytes = 2 * 48;
  const auto folder =
      std::filesystem::temp_directory_path() / ("weights-" + std::to_string(getpid()));
  ThreadPool pool(1);
  const std::string weights(100, 'w');
  const auto bytes = std::as_bytes(std::span(weights));
  CacheFile(folder, {}, pool).Replace({{{1, 0}, bytes}, {{2, 0}, bytes.first(7)}});

  const std::string path = std::filesystem::directory_iterator(folder)->path();
  const MappedFile good(path);
  std::string file(reinterpret_cast<const char*>(good.bytes().data()), good.bytes().size());
  for (size_t i = 0; i < std::min(size, file.size()); ++i)
    file[i] = static_cast<char>(file[i] ^ data[i]);
  const Digest index = DigestOf(std::as_bytes(std::span(file)).subspan(kIndex, kIndexBytes));
  std::memcpy(&file[kIndexDigest], &index, sizeof index);
  WriteWholeFile(path, file);

  const CacheFile cache(folder, {}, pool);
  for (const auto& [key, packed] : cache.contents()) {
    if (!std::ranges::equal(packed, bytes.first(std::min(packed.size(), bytes.size()))))
      std::abort();
  }
  std::filesystem::remove_all(folder);
  return 0;
}
