#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/move.h"
#include "graph/strings.h"
#include "ops/resource/handle.h"
#include "ops/resource/hashtable.h"

namespace circlet::ref {
namespace {

// The text of a string, or the bytes of any other element.
std::string_view ElementAt(const std::byte* tensor, DataType type, int64_t index) {
  if (type == DataType::kString) return StringAt(tensor, index);
  return {reinterpret_cast<const char*>(tensor) + index * ElementSize(type), ElementSize(type)};
}

// A table never changes once it is filled, so it is a sorted list: no keys can make that slow.
class Table {
 public:
  Table(DataType key_type, DataType value_type) : key_type_(key_type), value_type_(value_type) {}

  int64_t size() const { return std::ssize(order_); }

  void RequireTypes(DataType key, DataType value) const {
    RequireValue(key == key_type_ && value == value_type_, "the table maps {} to {}, not {} to {}",
                 key_type_, value_type_, key, value);
  }

  void Import(const Shape& shape, std::span<const std::byte> keys,
              std::span<const std::byte> values) {
    if (filled_) return;
    keys_.Assign(shape, keys);
    values_.Assign(shape, values);
    auto* begin =
        reinterpret_cast<int32_t*>(storage_.Resize(shape, shape.elements() * sizeof(int32_t)));
    int32_t* end = begin + shape.elements();
    std::iota(begin, end, 0);
    std::sort(begin, end,
              [&](int32_t a, int32_t b) { return Key(a) != Key(b) ? Key(a) < Key(b) : a < b; });
    order_ = {begin,
              std::unique(begin, end, [&](int32_t a, int32_t b) { return Key(a) == Key(b); })};
    filled_ = true;
  }

  std::string_view Find(std::string_view key, std::string_view fallback) const {
    RequireValue(filled_, "the table is searched before anything is imported into it");
    const auto found = std::partition_point(order_.begin(), order_.end(),
                                            [&](int32_t entry) { return Key(entry) < key; });
    if (found == order_.end() || Key(*found) != key) return fallback;
    return ElementAt(values_.data(), value_type_, *found);
  }

  void Clear() {
    order_ = {};
    filled_ = false;
  }

 private:
  std::string_view Key(int32_t entry) const { return ElementAt(keys_.data(), key_type_, entry); }

  DataType key_type_, value_type_;
  bool filled_ = false;
  DynamicTensor keys_, values_, storage_;
  std::span<const int32_t> order_;  // In storage_: the first entry for each key, by key.
};

class Tables final : public SessionState {
 public:
  static constexpr std::string_view kName = "hash tables";

  void Reset() override {
    for (auto& [id, table] : tables_) table.Clear();
  }

  void Declare(const Hashtable& op) {
    tables_.try_emplace(op.table_id, op.key_dtype, op.value_dtype);
  }

  Table& At(Buffer handle) {
    const auto found = tables_.find(*handle.data<int32_t>());
    RequireValue(found != tables_.end(), "handle {} names no table", *handle.data<int32_t>());
    return found->second;
  }

 private:
  std::map<int32_t, Table> tables_;
};

void BuildHashtable(const Hashtable& op, const BoundNode& node, PlanBuilder& builder) {
  builder.State<Tables>(nullptr).Declare(op);
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) { *output.data<int32_t>() = op.table_id; });
}

void BuildHashtableImport(const BoundNode& node, PlanBuilder& builder) {
  Tables* tables = &builder.State<Tables>(nullptr);
  const TensorType& key_type = node.Input(1);
  const TensorType& value_type = node.Input(2);
  const Buffer handle = builder.Read(node.Input(0));
  const Buffer keys = builder.Read(node.Input(1));
  const Buffer values = builder.Read(node.Input(2));
  builder.AddStep(node, [=](StepContext&) {
    Table& table = tables->At(handle);
    table.RequireTypes(key_type.dtype, value_type.dtype);
    table.Import(key_type.shape, ContentsOf(keys, key_type), ContentsOf(values, value_type));
  });
}

void BuildHashtableFind(const BoundNode& node, PlanBuilder& builder) {
  Tables* tables = &builder.State<Tables>(nullptr);
  const TensorType& key_type = node.Input(1);
  const DataType type = node.Output().dtype;
  const Buffer handle = builder.Read(node.Input(0));
  const Buffer keys = builder.Read(node.Input(1));
  const Buffer fallback = builder.Read(node.Input(2));
  DynamicTensor* strings =
      type == DataType::kString ? &builder.WriteDynamic(node.Output()) : nullptr;
  const Buffer output = strings != nullptr ? Buffer() : builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    const Table& table = tables->At(handle);
    table.RequireTypes(key_type.dtype, type);
    const auto find = [&](int64_t i) {
      return table.Find(ElementAt(keys.data(), key_type.dtype, i),
                        ElementAt(fallback.data(), type, 0));
    };
    if (strings != nullptr) return WriteStrings(*strings, key_type.shape, find);
    for (int64_t i = 0; i < key_type.elements(); ++i) {
      const std::string_view value = find(i);
      std::memcpy(output.data() + i * value.size(), value.data(), value.size());
    }
  });
}

void BuildHashtableSize(const BoundNode& node, PlanBuilder& builder) {
  Tables* tables = &builder.State<Tables>(nullptr);
  const Buffer handle = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) { *output.data<int64_t>() = tables->At(handle).size(); });
}

}  // namespace

void RegisterHashtableKernels(KernelRegistry& registry) {
  registry.Add<Hashtable, BuildHashtable>(kHandleTypes);
  registry.Add<HashtableImport, BuildHashtableImport>(kTableKeyTypes);
  registry.Add<HashtableFind, BuildHashtableFind>(kTableKeyTypes);
  registry.Add<HashtableSize, BuildHashtableSize>(DataType::kInt64);
}

}  // namespace circlet::ref
