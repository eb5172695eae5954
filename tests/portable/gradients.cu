// Ops with each kind of backward, and without one.
#include "each.hpp"

using namespace cudaop;

template <typename... Where>
void times(In<float> x, In<float> w, Out<float> y, Where... where) {
  each(x.numel(), BODY { y[i] = x[i] * w[i]; }, where...);
}

template <typename... Where>
void times_backward(In<float> g, In<float> x, In<float> w, Out<float> to_x, Out<float> to_w,
                    Where... where) {
  times(g, w, to_x, where...);
  times(g, x, to_w, where...);
}

template <typename... Where>
void times_(InOut<float> x, In<float> w, Where... where) {
  each(x.numel(), BODY { x[i] *= w[i]; }, where...);
}

CUDAOP_OP("test::bare(x[...], w[...]) -> y[...]", BOTH(times));
CUDAOP_OP("test::bare_(x[...], w[...])", BOTH(times_));

CUDAOP_OP("test::meant(x[...], w[...]) -> y[...]", BOTH(times));
CUDAOP_OP("test::meant_(x[...], w[...])", BOTH(times_));
CUDAOP_NO_GRADIENT("test::meant");
CUDAOP_NO_GRADIENT("test::meant_");

CUDAOP_OP("test::partly(x[...], w[...]) -> y[...]", BOTH(times));
CUDAOP_OP("test::partly_backward(grad_y[...], w[...]) -> grad_x[...]", BOTH(times));
CUDAOP_BACKWARD("test::partly", "test::partly_backward");
CUDAOP_OP("test::partly_second(grad_grad_x[...], w[...]) -> grad_grad_y[...]", BOTH(times));
CUDAOP_BACKWARD("test::partly_backward", "test::partly_second");

CUDAOP_OP("test::times_(x[...], w[...])", BOTH(times_));
CUDAOP_OP("test::times_backward(grad_x[...], x[...], w[...]) -> grad_x[...], grad_w[...]",
          BOTH(times_backward));
CUDAOP_BACKWARD("test::times_", "test::times_backward");

template <typename... Where>
void exp_(InOut<float> x, Where... where) {
  each(x.numel(), BODY { x[i] = expf(x[i]); }, where...);
}

CUDAOP_OP("test::exp_(x[...])", BOTH(exp_));
CUDAOP_OP("test::exp_backward(grad_x[...], new_x[...]) -> grad_x[...]", BOTH(times));
CUDAOP_BACKWARD("test::exp_", "test::exp_backward");

template <typename... Where>
void products(List<In<float>> xs, List<In<float>> ws, List<Out<float>> ys, Where... where) {
  for (int64_t item = 0; item < xs.size(); ++item) times(xs[item], ws[item], ys[item], where...);
}

template <typename... Where>
void products_backward(List<In<float>> gs, List<In<float>> xs, List<In<float>> ws,
                       List<Out<float>> to_xs, List<Out<float>> to_ws, Where... where) {
  products(gs, ws, to_xs, where...);
  products(gs, xs, to_ws, where...);
}

CUDAOP_OP("test::products(xs[...], ws[...]) -> ys[...]", BOTH(products));
CUDAOP_OP("test::products_backward(grad_ys[...], xs[...], ws[...]) -> grad_xs[...], grad_ws[...]",
          BOTH(products_backward));
CUDAOP_BACKWARD("test::products", "test::products_backward");

// The backward has only the copy of x, which has no gradient.
template <typename... Where>
void square_(InOut<float> x, Where... where) {
  each(x.numel(), BODY { x[i] *= x[i] / 2; }, where...);
}

CUDAOP_OP("test::half_square_(x[...])", BOTH(square_));
CUDAOP_OP("test::half_square_backward(grad_x[...], x[...]) -> grad_x[...]", BOTH(times));
CUDAOP_BACKWARD("test::half_square_", "test::half_square_backward");

void positive(In<float> x) { check(x[0] > 0, "it is not"); }

CUDAOP_OP("test::positive(x[1])", positive);
