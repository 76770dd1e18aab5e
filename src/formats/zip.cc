#include "formats/zip.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"

namespace circlet {
namespace {

// Real weights hardly compress, so only an archive made to exhaust memory comes near this.
constexpr uint64_t kMaxExpansion = 64;
constexpr size_t kBaseAllowanceMib = 256;
constexpr size_t kLargestRead = size_t{1} << 30;
constexpr uint64_t kStored = 0;

// Memory as the file that minizip reads.
struct Stream {
  std::span<const std::byte> bytes;
  uint64_t position = 0;

  static Stream& At(voidpf stream) { return *static_cast<Stream*>(stream); }

  static uLong Read(voidpf, voidpf stream, void* target, uLong size) {
    Stream& self = At(stream);
    size = std::min<uint64_t>(size, self.bytes.size() - self.position);
    std::copy_n(self.bytes.data() + self.position, size, static_cast<std::byte*>(target));
    self.position += size;
    return size;
  }

  static long Seek(voidpf, voidpf stream, ZPOS64_T offset, int origin) {
    Stream& self = At(stream);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += self.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += self.bytes.size();
    if (offset > self.bytes.size()) return -1;
    self.position = offset;
    return 0;
  }

  unzFile Open() {
    zlib_filefunc64_def functions = {
        .zopen64_file = [](voidpf self, const void*, int) { return self; },
        .zread_file = Read,
        .ztell64_file = [](voidpf, voidpf stream) -> ZPOS64_T { return At(stream).position; },
        .zseek64_file = Seek,
        .zclose_file = [](voidpf, voidpf) { return 0; },
        .zerror_file = [](voidpf, voidpf) { return 0; },
        .opaque = this};
    return unzOpen2_64("", &functions);
  }
};

void RequireIntact(bool holds) { Require(holds, "the zip archive is truncated or damaged"); }

}  // namespace

struct ZipArchive::Reader {
  Stream stream;
  std::unique_ptr<void, decltype(&unzClose)> zip{nullptr, unzClose};
};

std::string NormalPath(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  return std::filesystem::path(path).lexically_normal();
}

ZipArchive::ZipArchive(std::span<const std::byte> bytes)
    : reader_(std::make_unique<Reader>()),
      allowance_((kBaseAllowanceMib << 20) + kMaxExpansion * bytes.size()) {
  reader_->stream.bytes = bytes;
  reader_->zip.reset(reader_->stream.Open());
  unzFile zip = reader_->zip.get();
  RequireIntact(zip != nullptr);
  std::string name(UINT16_MAX, '\0');
  for (int status = unzGoToFirstFile(zip); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip)) {
    unz_file_info64 info{};
    unz64_file_pos position{};
    RequireIntact(status == UNZ_OK && unzGetFilePos64(zip, &position) == UNZ_OK &&
                  unzGetCurrentFileInfo64(zip, &info, name.data(), name.size(), nullptr, 0, nullptr,
                                          0) == UNZ_OK);
    const Entry entry{position.pos_in_zip_directory, position.num_of_file, info.uncompressed_size,
                      info.compression_method, (info.flag & 1) != 0};
    const auto [where, is_new] =
        entries_.insert_or_assign(NormalPath(name.substr(0, info.size_filename)), entry);
    if (is_new) names_.push_back(where->first);
  }
}

ZipArchive::~ZipArchive() = default;

const ZipArchive::Entry& ZipArchive::Open(const std::string& name) {
  Require(Contains(name), "{} is not in the archive", name);
  const Entry& entry = entries_.at(name);
  RequireSupported(!entry.encrypted, "{} is encrypted", name);
  RequireSupported(entry.method == kStored || entry.method == Z_DEFLATED,
                   "{} is compressed by method {}; expected stored or deflated", name,
                   entry.method);
  const unz64_file_pos position{entry.directory_offset, entry.number};
  unzFile zip = reader_->zip.get();
  Require(unzGoToFilePos64(zip, &position) == UNZ_OK && unzOpenCurrentFile(zip) == UNZ_OK,
          "{}: it is damaged: its header is not what the archive says", name);
  return entry;
}

AlignedBytes ZipArchive::Extract(const std::string& name) {
  const Entry& entry = Open(name);
  RequireSupported(entry.size <= allowance_,
                   "{}: the archive expands past the limit of {} MiB plus {} times its size", name,
                   kBaseAllowanceMib, kMaxExpansion);
  allowance_ -= entry.size;
  AlignedBytes bytes(entry.size);
  unzFile zip = reader_->zip.get();
  std::span<std::byte> rest = bytes.span();
  while (!rest.empty()) {
    const auto wanted = static_cast<unsigned>(std::min(rest.size(), kLargestRead));
    const int count = unzReadCurrentFile(zip, rest.data(), wanted);
    if (count <= 0) break;
    rest = rest.subspan(count);
  }
  // Closing compares the checksum.
  Require(unzCloseCurrentFile(zip) == UNZ_OK && rest.empty(),
          "{}: it is damaged: its size or checksum is not what the archive says", name);
  return bytes;
}

std::optional<std::span<const std::byte>> ZipArchive::InPlace(const std::string& name) {
  const Entry& entry = Open(name);
  if (entry.method != kStored) return std::nullopt;
  const std::span<const std::byte> all = reader_->stream.bytes;
  const uint64_t offset = unzGetCurrentFileZStreamPos64(reader_->zip.get());
  RequireIntact(offset <= all.size() && entry.size <= all.size() - offset);
  return all.subspan(offset, entry.size);
}

}  // namespace circlet
