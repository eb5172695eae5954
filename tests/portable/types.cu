// Ops with each kind of parameter and element.
#include <cuda_fp8.h>

#include "each.hpp"

using namespace cudaop;

template <typename T, typename... Where>
void through(In<float> x, Out<T> narrow, Out<float> back, Where... where) {
  each(x.numel(), BODY { back[i] = static_cast<float>(narrow[i] = T(x[i])); }, where...);
}

CUDAOP_OP("test::e4m3(x[...]) -> narrow[...], back[...]", through<Float8E4M3>,
          through<Float8E4M3, Stream>);
CUDAOP_OP("test::e5m2(x[...]) -> narrow[...], back[...]", through<Float8E5M2>,
          through<Float8E5M2, Stream>);
CUDAOP_OP("test::cudas_e4m3(x[...]) -> narrow[...], back[...]", through<__nv_fp8_e4m3>,
          through<__nv_fp8_e4m3, Stream>);
CUDAOP_OP("test::cudas_e5m2(x[...]) -> narrow[...], back[...]", through<__nv_fp8_e5m2>,
          through<__nv_fp8_e5m2, Stream>);

template <typename T, typename... Where>
void square(Copied<In<T>> x, Out<T> y, Where... where) {
  each(x.numel(), BODY { y[i] = x[i] * x[i]; }, where...);
}

CUDAOP_OP("test::square(x[...]) -> y[...]", square<float>, square<BFloat16>, square<uint16_t>,
          square<uint32_t>, square<uint64_t>, square<Complex<float>>, square<Complex<double>>,
          square<float, Stream>, square<BFloat16, Stream>, square<uint16_t, Stream>,
          square<uint32_t, Stream>, square<uint64_t, Stream>, square<Complex<float>, Stream>,
          square<Complex<double>, Stream>);
CUDAOP_NO_GRADIENT("test::square");
CUDAOP_AUTOCAST("test::square", "lower");

template <typename... Where>
void iota(int64_t n, Ints steps, String word, Out<int32_t> y, Where... where) {
  const int64_t letters = word == "a, b) c" ? 100 : word.size();
  each(n, BODY { y[i] = static_cast<int32_t>(i * steps[i % steps.size()] + letters); }, where...);
}

CUDAOP_OP("test::iota(n, steps=[1], word='a, b) c') -> y[n]", BOTH(iota));

template <typename... Where>
void noise(int64_t n, Random random, Out<int32_t> y, Where... where) {
  each(4 * n, BODY { y[i] = static_cast<int32_t>(random.bits(i / 4).words[i % 4]); }, where...);
}

CUDAOP_OP("test::noise(n, key=None) -> y[n, 4]", BOTH(noise));

template <typename... Where>
void add_(Strided<In<float>> x, Strided<InOut<float>> y, Where... where) {
  each(
      y.numel(),
      BODY {
        const int64_t row = i / y.size(-1);
        const int64_t column = i % y.size(1);
        y[row * y.stride(0) + column * y.stride(1)] +=
            x[row * x.stride(0) + column * x.stride(x.dim() - 1)];
      },
      where...);
}

CUDAOP_OP("test::add_(x[m, n], y[m, n])", BOTH(add_));

void halves(In<float> x, int64_t second, DynamicOut<float> a, DynamicOut<float> b) {
  const Out<float> first = a.allocate(static_cast<int64_t>(x[0]));
  if (second >= 0) b.allocate(second);
  each(first.numel(), BODY { first[i] = 1; });
}

CUDAOP_OP("test::halves(x[1], second) -> a[?k], b[?k, 0 * numel(x)]", halves);
CUDAOP_NO_GRADIENT("test::halves");
