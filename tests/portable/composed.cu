// Ops for composing at random, and for gradients that stop or have other types.
#include "each.hpp"

using namespace cudaop;

template <typename T, typename... Where>
void shift(Copied<In<T>> x, Optional<Copied<In<T>>> bias, float by, Out<T> y, Where... where) {
  each(x.numel(), BODY { y[i] = by * x[i] + (bias ? float{bias[i]} : 0); }, where...);
}

template <typename T, typename... Where>
void shift_backward(In<T> g, float by, Out<T> to_x, Out<T> to_bias, Where... where) {
  each(g.numel(), BODY { to_x[i] = by * (to_bias[i] = g[i]); }, where...);
}

#define WITH_BFLOAT16(f) f<float>, f<BFloat16>, f<float, Stream>, f<BFloat16, Stream>
CUDAOP_OP("test::shift(x[...], bias[...]=None, by=2.0) -> y[...]", WITH_BFLOAT16(shift));
CUDAOP_OP("test::shift_backward(grad_y[...], by) -> grad_x[...], grad_bias[...]",
          WITH_BFLOAT16(shift_backward));
CUDAOP_BACKWARD("test::shift", "test::shift_backward");
CUDAOP_AUTOCAST("test::shift", "lower");

template <typename... Where>
void waves(Copied<In<float>> x, Out<float> sine, Out<float> cosine, Where... where) {
  each(x.numel(), BODY { sine[i] = sinf(x[i]), cosine[i] = cosf(x[i]); }, where...);
}

template <typename... Where>
void waves_backward(In<float> of_sine, In<float> of_cosine, In<float> sine, In<float> cosine,
                    Out<float> to_x, Where... where) {
  each(to_x.numel(), BODY { to_x[i] = of_sine[i] * cosine[i] - of_cosine[i] * sine[i]; }, where...);
}

CUDAOP_OP("test::waves(x[...]) -> sine[...], cosine[...]", BOTH(waves));
CUDAOP_OP("test::waves_backward(grad_sine[...], grad_cosine[...], sine, cosine) -> grad_x[...]",
          BOTH(waves_backward));
CUDAOP_BACKWARD("test::waves", "test::waves_backward");

template <typename... Where>
void product(Copied<In<float>> a, Copied<In<float>> b, Out<float> y, Where... where) {
  each(y.numel(), BODY { y[i] = a[i] * b[i]; }, where...);
}

template <typename... Where>
void product_backward(In<float> g, Copied<In<float>> a, Copied<In<float>> b, Out<float> to_a,
                      Out<float> to_b, Where... where) {
  each(g.numel(), BODY { to_a[i] = g[i] * b[i], to_b[i] = g[i] * a[i]; }, where...);
}

// The gradient of the cosine is not written. In the second op, it is meant to stop.
CUDAOP_OP("test::sine(x[...]) -> y[...], cosine[...]", BOTH(waves));
CUDAOP_OP("test::sine_alone(x[...]) -> y[...], cosine[...]", BOTH(waves));
CUDAOP_OP("test::sine_backward(grad_y[...], cosine[...]) -> grad_x[...]", BOTH(product));
CUDAOP_OP(
    "test::sine_second(grad_grad_x[...], grad_y, cosine) -> grad_grad_y[...], grad_cosine[...]",
    BOTH(product_backward));
CUDAOP_BACKWARD("test::sine", "test::sine_backward");
CUDAOP_BACKWARD("test::sine_alone", "test::sine_backward");
CUDAOP_BACKWARD("test::sine_backward", "test::sine_second");
CUDAOP_NO_GRADIENT("test::sine_alone", "cosine");

CUDAOP_OP("test::masked(x[...], mask[...]) -> y[...]", BOTH(product));
CUDAOP_OP("test::masked_backward(grad_y[...], mask[...]) -> grad_x[...]", BOTH(product));
CUDAOP_BACKWARD("test::masked", "test::masked_backward");
CUDAOP_NO_GRADIENT("test::masked", "mask");

// It would give another result if x and y were one tensor.
template <typename... Where>
void add_reversed_(Copied<In<float>> x, InOut<float> y, Where... where) {
  each(
      1,
      BODY {
        for (; i < y.numel(); ++i) y[i] += x[x.numel() - 1 - i];
      },
      where...);
}

template <typename... Where>
void add_reversed_backward(In<float> g, Out<float> to_x, Out<float> to_y, Where... where) {
  each(g.numel(), BODY { to_x[g.numel() - 1 - i] = to_y[i] = g[i]; }, where...);
}

CUDAOP_OP("test::add_reversed_(x[...], y[...])", BOTH(add_reversed_));
CUDAOP_OP("test::add_reversed_backward(grad_y[...]) -> grad_x[...], grad_y[...]",
          BOTH(add_reversed_backward));
CUDAOP_BACKWARD("test::add_reversed_", "test::add_reversed_backward");

CUDAOP_OP("test::add_constant_(x[...], y[...])", BOTH(add_reversed_));
CUDAOP_NO_GRADIENT("test::add_constant_", "x");
CUDAOP_NO_GRADIENT("test::add_constant_", "y");

// As a running statistic is kept. In the second op, gradients are meant to stop at it.
template <typename... Where>
void tally(Copied<In<float>> x, InOut<float> total, Out<float> y, Where... where) {
  each(x.numel(), BODY { y[i] = 2 * x[i], total[i] += x[i]; }, where...);
}

template <typename T, typename... Where>
void doubled(In<float> g, Out<T> to_x, Where... where) {
  each(g.numel(), BODY { to_x[i] = 2 * g[i]; }, where...);
}

CUDAOP_OP("test::tally(x[...], total[...]) -> y[...]", BOTH(tally));
CUDAOP_OP("test::tally_alone(x[...], total[...]) -> y[...]", BOTH(tally));
// Its functions differ only in the type of the gradient, and the narrower comes first.
CUDAOP_OP("test::doubled(grad_y[...]) -> grad_x[...]", doubled<Half>, doubled<float>,
          doubled<Half, Stream>, doubled<float, Stream>);
CUDAOP_BACKWARD("test::tally", "test::doubled");
CUDAOP_BACKWARD("test::tally_alone", "test::doubled");
CUDAOP_NO_GRADIENT("test::tally_alone", "total");

template <typename T, typename... Where>
void widen(In<T> x, Out<float> y, Where... where) {
  each(x.numel(), BODY { y[i] = 2 * static_cast<float>(x[i]); }, where...);
}

CUDAOP_OP("test::widen(x[...]) -> y[...]", WITH_BFLOAT16(widen), widen<Half>, widen<double>,
          widen<Half, Stream>, widen<double, Stream>);
CUDAOP_BACKWARD("test::widen", "test::doubled");

using Number = Complex<float>;

template <typename... Where>
void complex_square(In<Number> z, Out<Number> y, Where... where) {
  each(z.numel(), BODY { y[i] = z[i] * z[i]; }, where...);
}

template <typename... Where>
void complex_square_backward(In<Number> g, In<Number> z, Out<Number> to_z, Where... where) {
  each(z.numel(), BODY { to_z[i] = g[i] * conj(z[i] + z[i]); }, where...);
}

CUDAOP_OP("test::complex_square(z[...]) -> y[...]", BOTH(complex_square));
CUDAOP_OP("test::complex_square_backward(grad_y[...], z[...]) -> grad_z[...]",
          BOTH(complex_square_backward));
CUDAOP_BACKWARD("test::complex_square", "test::complex_square_backward");
