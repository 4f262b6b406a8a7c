// The base instructions on complex numbers. The inverse functions use Kahan's formulas ("Branch
// cuts for complex elementary functions", 1987), which don't cancel.

using C = Complex<double>;

inline C times_i(C z) { return {-z.im, z.re}; }
inline C over_i(C z) { return {z.im, -z.re}; }
inline C conj(C z) { return {z.re, -z.im}; }

inline C sqrt(C z) {
  if (z == C{}) return {0, z.im};
  const double root = sqrt(0.5 * fabs(z.re) + 0.5 * hypot(z.re, z.im));
  const double other = 0.5 * z.im / root;
  return z.re >= 0 ? C{root, other} : C{fabs(other), copysign(root, z.im)};
}

inline C exp(C z) { return {exp(z.re) * cos(z.im), z.im == 0 ? z.im : exp(z.re) * sin(z.im)}; }
inline C log(C z) { return {log(hypot(z.re, z.im)), atan2(z.im, z.re)}; }
inline C log2(C z) { return log(z) / C{log(2.0)}; }
inline C log10(C z) { return log(z) / C{log(10.0)}; }
inline C sigmoid(C z) { return C{1} / (C{1} + exp(-z)); }

inline C power(C a, C b) {
  if (b == C{round(b.re)} && b.re >= 0 && b.re <= 64) return power_by_squaring(a, b.re);
  return a == C{} && b.re > 0 ? C{} : exp(b * log(a));
}

inline C sinh(C z) { return {sinh(z.re) * cos(z.im), cosh(z.re) * sin(z.im)}; }
inline C cosh(C z) { return {cosh(z.re) * cos(z.im), sinh(z.re) * sin(z.im)}; }
inline C tanh(C z) {
  const double product = sin(z.im) * cos(z.im);
  if (fabs(z.re) > 20) return {copysign(1.0, z.re), 4 * product * exp(-2 * fabs(z.re))};
  return C{sinh(z.re) * cosh(z.re), product} / C{sinh(z.re) * sinh(z.re) + cos(z.im) * cos(z.im)};
}
inline C sin(C z) { return over_i(sinh(times_i(z))); }
inline C cos(C z) { return cosh(times_i(z)); }
inline C tan(C z) { return over_i(tanh(times_i(z))); }

inline C asin(C z) {
  const C a = sqrt(C{1 - z.re, -z.im});
  const C b = sqrt(C{1 + z.re, z.im});
  return {atan2(z.re, (a * b).re), asinh((conj(a) * b).im)};
}
inline C acos(C z) {
  const C a = sqrt(C{1 - z.re, -z.im});
  const C b = sqrt(C{1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), asinh((conj(b) * a).im)};
}
inline C acosh(C z) {
  const C angle = acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}
inline C atanh(C z) {
  const double x = fabs(z.re);
  return {copysign(0.25 * log1p(4 * x / ((1 - x) * (1 - x) + z.im * z.im)), z.re),
          0.5 * atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im)};
}
inline C asinh(C z) { return over_i(asin(times_i(z))); }
inline C atan(C z) { return over_i(atanh(times_i(z))); }
