#pragma once

// Two callables that C++20's library lacks: one that borrows and never allocates, and one that
// owns captures which cannot be copied.

#include <type_traits>
#include <utility>

namespace circlet {

template <typename Signature>
class FunctionRef;

template <typename Result, typename... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <typename F>
  requires(!std::is_same_v<F, FunctionRef>) FunctionRef(const F& callable)
      : callable_(&callable), call_([](const void* f, Args... arguments) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Args>(arguments)...);
        }) {}

  Result operator()(Args... arguments) const {
    return call_(callable_, std::forward<Args>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

template <typename Signature>
class UniqueFunction;

template <typename Result, typename... Args>
class UniqueFunction<Result(Args...)> {
 public:
  UniqueFunction() = default;

  template <typename F>
  requires std::is_invocable_v<F&, Args...> UniqueFunction(F callable)
      : callable_(new F(std::move(callable))),
        call_([](void* f, Args... arguments) -> Result {
          return (*static_cast<F*>(f))(std::forward<Args>(arguments)...);
        }),
        destroy_([](void* f) { delete static_cast<F*>(f); }) {}

  UniqueFunction(UniqueFunction&& other) noexcept { *this = std::move(other); }
  UniqueFunction& operator=(UniqueFunction&& other) noexcept {
    std::swap(callable_, other.callable_);
    std::swap(call_, other.call_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~UniqueFunction() {
    if (callable_ != nullptr) destroy_(callable_);
  }

  explicit operator bool() const { return callable_ != nullptr; }
  Result operator()(Args... arguments) const {
    return call_(callable_, std::forward<Args>(arguments)...);
  }

 private:
  void* callable_ = nullptr;
  Result (*call_)(void*, Args...) = nullptr;
  void (*destroy_)(void*) = nullptr;
};

}  // namespace circlet
