// For integers, and whatever else cuBLASLt declines: a thread for each element of the result.
template <class T>
__global__ void plain_product(T* c, const T* a, const T* b, int64_t count, int64_t m, int64_t n,
                              int64_t k, int64_t a_batch, int64_t a_row, int64_t a_col,
                              int64_t b_batch, int64_t b_row, int64_t b_col, int64_t accumulates) {
  const int64_t i = thread_index();
  if (i >= count) return;
  a += i / n / m * a_batch + i / n % m * a_row;
  b += i / n / m * b_batch + i % n * b_col;
  Wide<T> total = accumulates ? convert<Wide<T>>(c[i]) : 0;
  for (int64_t j = 0; j < k; ++j) {
    total += convert<Wide<T>>(a[j * a_col]) * convert<Wide<T>>(b[j * b_row]);
  }
  c[i] = convert<T>(total);
}
