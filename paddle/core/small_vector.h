#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <utility>

namespace paddle {

// Whether a copy of its bytes can take an object's place, if the original is then forgotten.
template <class T>
inline constexpr bool kMovesAsBytes = std::is_trivially_copyable_v<T>;

// A vector whose first N elements live inline, so shapes and argument lists cost no allocation.
template <class T, uint32_t N>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() noexcept {}  // NOLINT(modernize-use-equals-default): would zero the inline bytes
  explicit SmallVector(size_t count, const T& value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  template <std::forward_iterator It>
  SmallVector(It first, It last) {
    append(first, last);
  }
  SmallVector(const SmallVector& other) {
    if (!std::is_trivially_copyable_v<T> || !copy_inline_bytes(other)) append(other);
  }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { reset(); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      if (!std::is_trivially_copyable_v<T> || !copy_inline_bytes(other)) append(other);
    }
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) {
    reserve(size_ + 1);
    std::construct_at(data_ + size_++, std::move(value));
  }
  void pop_back() { std::destroy_at(data_ + --size_); }
  template <class It>
  void append(It first, It last) {
    reserve(size_ + std::distance(first, last));
    for (; first != last; ++first) std::construct_at(data_ + size_++, *first);
  }
  template <class Range>
  void append(const Range& items) {
    append(items.begin(), items.end());
  }
  void insert(size_t position, T value) {
    push_back(std::move(value));
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(size_t position) {
    std::move(begin() + position + 1, end(), begin() + position);
    pop_back();
  }
  void resize(size_t count, const T& value = T()) {
    reserve(count);
    while (size_ > count) pop_back();
    while (size_ < count) std::construct_at(data_ + size_++, value);
  }
  void clear() {
    for (T* item = data_ + std::exchange(size_, 0); item != data_;) std::destroy_at(--item);
  }
  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(count);
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(inline_); }

  [[gnu::noinline]] void grow(size_t count) {
    const size_t capacity = std::max<size_t>(count, size_t{2} * capacity_);
    T* grown = std::allocator<T>().allocate(capacity);
    const uint32_t size = size_;
    std::uninitialized_move(begin(), end(), grown);
    reset();
    data_ = grown;
    size_ = size;
    capacity_ = capacity;
  }

  void reset() {
    clear();
    if (data_ != inline_data()) std::allocator<T>().deallocate(data_, capacity_);
    data_ = inline_data();
    capacity_ = N;
  }

  // A copy of fixed length has no loop and no branch to mispredict.
  bool copy_inline_bytes(const SmallVector& other) {
    if (!kMovesAsBytes<T> || sizeof(inline_) > 64 || other.capacity_ != N) return false;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"  // the bytes past the size are never read back
    std::memcpy(static_cast<void*>(data_), other.inline_, sizeof(inline_));
#pragma GCC diagnostic pop
    size_ = other.size_;
    return true;
  }

  void take(SmallVector& other) {
    if (copy_inline_bytes(other)) {
      other.size_ = 0;
    } else if (other.data_ == other.inline_data()) {
      for (T& item : other) std::construct_at(data_ + size_++, std::move(item));
      other.clear();
    } else {
      data_ = std::exchange(other.data_, other.inline_data());
      size_ = std::exchange(other.size_, 0);
      capacity_ = std::exchange(other.capacity_, N);
    }
  }

  T* data_ = inline_data();
  uint32_t size_ = 0;
  uint32_t capacity_ = N;
  alignas(T) std::byte inline_[N * sizeof(T)];
};

using Ints = SmallVector<int64_t, 6>;

}  // namespace paddle
