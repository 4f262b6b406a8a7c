// Defines `plan` in the namespace PADDLE_DUCC_BUILD. DUCC0_NAMESPACE keeps the builds apart.

#define DUCC0_NO_LOWLEVEL_THREADING  // our own loops share the work among threads
#include <ducc0/fft/fft1d_impl.h>

#include <ducc0/infra/string_utils.cc>  // NOLINT(bugprone-suspicious-include)
#include <ducc0/infra/threading.cc>     // NOLINT(bugprone-suspicious-include)

#include "paddle/backends/cpu/ducc/plans.h"

namespace paddle::cpu::ducc::PADDLE_DUCC_BUILD {
namespace {

namespace library = DUCC0_NAMESPACE;

// `Lanes` is T, or a vector of T.
template <class T, class Lanes, bool kReal>
class PlanOf final : public Plan<T> {
  using Point = std::conditional_t<kReal, Lanes, library::Cmplx<Lanes>>;

 public:
  explicit PlanOf(int64_t length) : passes_(length, /*vectorize=*/std::is_same_v<Lanes, T>) {}

  int64_t width() const override { return sizeof(Lanes) / sizeof(T); }
  int64_t room() const override { return passes_.bufsize() * (sizeof(Point) / sizeof(T)); }
  T* run(T* signals, T* spare, T scale, bool inverse) const override {
    return reinterpret_cast<T*>(passes_.exec(reinterpret_cast<Point*>(signals),
                                             reinterpret_cast<Point*>(spare), scale, !inverse));
  }

 private:
  std::conditional_t<kReal, library::pocketfft_r<T>, library::pocketfft_c<T>> passes_;
};

template <class T, class Lanes>
std::shared_ptr<const Plan<T>> plan_with(const Problem& problem) {
  if (problem.is_real) return std::make_shared<PlanOf<T, Lanes, true>>(problem.length);
  return std::make_shared<PlanOf<T, Lanes, false>>(problem.length);
}

}  // namespace

template <class T>
std::shared_ptr<const Plan<T>> plan(const Problem& problem) {
  using Vector = library::native_simd<T>;
  if constexpr (Vector::size() > 1) {
    if (problem.abreast) return plan_with<T, Vector>(problem);
  }
  return plan_with<T, T>(problem);
}

template Planner<float> plan<float>;
template Planner<double> plan<double>;

}  // namespace paddle::cpu::ducc::PADDLE_DUCC_BUILD
