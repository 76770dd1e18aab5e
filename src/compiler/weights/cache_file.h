#pragma once

// Packed weights on disk: a header, an index, and each packing's bytes at kAlignment. Digests cover
// the index and every packing. A file is replaced whole and never changed, so it can be mapped.

#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/digest.h"
#include "base/mapped_file.h"
#include "base/thread_pool.h"

namespace circlet {

class CacheFile {
 public:
  using Contents = std::map<Digest, std::span<const std::byte>>;  // By the packing's key.

  // `identity` stands for the model and the processor. A file that is missing, damaged or from
  // another release has no contents.
  CacheFile(const std::string& folder, Digest identity, ThreadPool& pool);

  // As they were when the file was opened. They last as long as this object.
  const Contents& contents() const { return contents_; }
  void Replace(const Contents& contents) const;  // Throws kIo.

 private:
  Contents Read(ThreadPool& pool) const;

  std::string path_;
  Digest identity_;
  std::unique_ptr<MappedFile> file_;
  Contents contents_;
};

}  // namespace circlet
