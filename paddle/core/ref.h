#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace paddle {

// Base of objects owned through Ref. The count lives in the object, so a handle is one pointer.
class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;

  uint32_t owners() const { return count_.load(std::memory_order_acquire); }
  bool unique() const { return owners() == 1; }
  void retain() { count_.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    // A sole owner races with nobody, and can skip the locked instruction.
    if (unique() || count_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }

 protected:
  virtual ~RefCounted() = default;
  virtual void destroy() { delete this; }

 private:
  std::atomic<uint32_t> count_{1};
};

// For final types that every op makes and drops: the last block freed is the next one allocated,
// which is much cheaper than a round trip through malloc.
template <class T>
class Recycled {
 public:
  static void* operator new(size_t bytes) {
    void* block = spare_.exchange(nullptr, std::memory_order_acquire);
    return block ? block : ::operator new(bytes);
  }
  static void operator delete(void* block) {
    if (void* older = spare_.exchange(block, std::memory_order_acq_rel)) ::operator delete(older);
  }

 private:
  friend T;
  Recycled() = default;

  static inline std::atomic<void*> spare_ = nullptr;
};

template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : object_(other.object_) {
    if (object_) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class Derived>
  Ref(Ref<Derived> other) : object_(std::exchange(other.object_, nullptr)) {}
  ~Ref() {
    if (object_) object_->release();
  }
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  template <class... Args>
  static Ref make(Args&&... args) {
    return Ref(new T(std::forward<Args>(args)...));
  }
  static Ref share(T* object) {
    object->retain();
    return Ref(object);
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  template <class>
  friend class Ref;
  explicit Ref(T* object) : object_(object) {}

  T* object_ = nullptr;
};

}  // namespace paddle
