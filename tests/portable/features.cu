// Ops that use the basic features of <cudaop/op.hpp>.
#include <cuda_bf16.h>

#include <stdexcept>

#include "each.hpp"

using namespace cudaop;

template <typename From, typename To>
struct Affine {
  View<const From> x;
  View<const float> bias;
  View<To> y;
  int64_t stride;
  float factor;
  __host__ __device__ void operator()(int64_t i) const {
    y[i] = factor * static_cast<float>(x[i * stride]) + (bias ? bias[i] : 0);
  }
};

template <typename T, typename... Where>
void affine(Strided<In<T>> x, Optional<In<float>> bias, int8_t times, bool negate, Out<T> y,
            Where... where) {
  each(x.numel(),
       Affine<T, T>{x, bias, y, x.stride(0), static_cast<float>(negate ? -times : times)},
       where...);
}

CUDAOP_OP("test::affine(x[n], bias[n]=None, times=1, negate=False) -> y[n]", affine<float>,
          affine<Half>, affine<__nv_bfloat16>, affine<int64_t>, affine<float, Stream>,
          affine<Half, Stream>, affine<__nv_bfloat16, Stream>, affine<int64_t, Stream>);

template <typename To>
struct Cast {
  View<const float> x;
  View<To> narrow;
  View<float> back;
  __host__ __device__ void operator()(int64_t i) const { back[i] = narrow[i] = x[i]; }
};

template <typename... Where>
void narrow(In<float> x, Out<Half> half, Out<float> from_half, Out<BFloat16> bfloat,
            Out<float> from_bfloat, Where... where) {
  each(x.numel(), Cast<Half>{x, half, from_half}, where...);
  each(x.numel(), Cast<BFloat16>{x, bfloat, from_bfloat}, where...);
}

CUDAOP_OP("test::narrow(x[...]) -> half[...], from_half[...], bfloat[...], from_bfloat[...]",
          narrow<>, narrow<Stream>);

struct Fill {
  View<float> y;
  float value;
  __host__ __device__ void operator()(int64_t i) const { y[i] = value; }
};

template <typename... Where>
void shaped(In<float> /*x*/, Ints sizes, int /*k*/, Out<float> y, Scratch scratch, Where... where) {
  scratch.allocate<float>(1024);
  float sum = 0;
  for (const int64_t size : sizes) sum += static_cast<float>(size);
  check(sum != 13, "the sizes add up to %d", 13);
  if (sum == 14) throw std::runtime_error("fourteen");
  each(y.numel(), Fill{y, sum}, where...);
}

CUDAOP_OP("test::shaped(x[n], sizes=[1, 2], k=2) -> y[sizes, (n + 1) / k * 2]", shaped<>,
          shaped<Stream>);

void bad_launch(InOut<float> x, Stream stream) {
  each_kernel<<<1, 5000, 0, stream>>>(0, Fill{x, 0});
}

CUDAOP_OP("test::bad_launch(x)", bad_launch);
