// Ops with conditions, zeroed results and independent items.
#include "each.hpp"

using namespace cudaop;

template <int number, typename... Where>
void which(Strided<In<float>> /*x*/, int /*k*/, bool /*causal*/, Out<int32_t> y, Where... where) {
  each(1, BODY { y[i] = number; }, where...);
}

#define WIDE 64 + 64
#define WHICH(condition, number) \
  CUDAOP_WHEN(condition, which<number>), CUDAOP_WHEN(condition, which<number, Stream>)
CUDAOP_OP("test::which(x[..., d], k=0, causal=False) -> y[]", WHICH("d == 64 && causal", 1),
          WHICH("d == 64 || d * 2 == 2 * " CUDAOP_TEXT(WIDE), 2), WHICH("k > 0 && d % k == 0", 3),
          WHICH("!(d < 4) && aligned(x, 4 * sizeof(x))", 4));

template <typename T, typename... Where>
void stored_as(Copied<In<float>> x, bool /*wide*/, int /*bits*/, Out<T> y, Where... where) {
  each(x.numel(), BODY { y[i] = static_cast<T>(x[i]); }, where...);
}

template <typename T, typename... Where>
void stored_as_backward(In<T> grad_y, Out<float> grad_x, Where... where) {
  each(grad_y.numel(), BODY { grad_x[i] = static_cast<float>(grad_y[i]); }, where...);
}

#define STORED(condition, T) \
  CUDAOP_WHEN(condition, stored_as<T>), CUDAOP_WHEN(condition, stored_as<T, Stream>)
CUDAOP_OP("test::stored_as(x[...], wide=False, bits=16) -> y[...]",
          STORED("wide && aligned(x, 16)", float), STORED("wide || bits == 32", float),
          STORED("bits == 8 && aligned(x, 8)", int8_t), STORED("bits <= 16", Half));
CUDAOP_OP("test::stored_as_backward(grad_y[...]) -> grad_x[...]", stored_as_backward<float>,
          stored_as_backward<Half>, stored_as_backward<float, Stream>,
          stored_as_backward<Half, Stream>);
CUDAOP_BACKWARD("test::stored_as", "test::stored_as_backward");
CUDAOP_BATCHED("test::stored_as");

/// It only adds, so what the results started as shows.
template <typename... Where>
void positive_part(In<float> x, Zeroed<Out<float>> y, Zeroed<Out<int32_t>> untouched,
                   Where... where) {
  each(x.numel(), BODY { y[i] += x[i] > 0 ? x[i] : static_cast<float>(untouched[0]); }, where...);
}

CUDAOP_OP("test::positive_part(x[...]) -> y[...], untouched[1000]", BOTH(positive_part));

/// `seen` tells how many rows its call had.
template <typename... Where>
void row_product(In<float> x, In<float> z, In<float> w, Out<float> y, Out<int32_t> seen,
                 Where... where) {
  each(x.numel(), BODY { y[i] = x[i] * z[i] * w[i % w.numel()]; }, where...);
  each(seen.numel(), BODY { seen[i] = static_cast<int32_t>(seen.numel()); }, where...);
}

template <typename... Where>
void row_product_backward(In<float> grad_y, In<float> z, In<float> w, Out<float> grad_x,
                          Where... where) {
  each(z.numel(), BODY { grad_x[i] = grad_y[i] * z[i] * w[i % w.numel()]; }, where...);
}

CUDAOP_OP("test::row_product(x[..., n], z[..., n], w[n]) -> y[..., n], seen[...]",
          BOTH(row_product));
CUDAOP_OP("test::row_product_backward(grad_y[..., n], z[..., n], w[n]) -> grad_x[..., n]",
          BOTH(row_product_backward));
CUDAOP_BACKWARD("test::row_product", "test::row_product_backward");
CUDAOP_NO_GRADIENT("test::row_product", "z", "w");
CUDAOP_BATCHED("test::row_product");

/// Its backward sums over the rows.
template <typename... Where>
void weigh(In<float> x, In<float> w, Out<float> y, Where... where) {
  each(x.numel(), BODY { y[i] = x[i] * w[i % w.numel()]; }, where...);
}

template <typename... Where>
void weigh_backward(In<float> grad_y, In<float> x, In<float> w, Out<float> grad_x,
                    Zeroed<Out<float>> grad_w, Where... where) {
  weigh(grad_y, w, grad_x, where...);
  each(
      w.numel(),
      BODY {
        for (int64_t at = i; at < x.numel(); at += w.numel()) grad_w[i] += grad_y[at] * x[at];
      },
      where...);
}

CUDAOP_OP("test::weigh(x[..., n], w[n]) -> y[..., n]", BOTH(weigh));
CUDAOP_OP("test::weigh_backward(grad_y[..., n], x[..., n], w[n]) -> grad_x[..., n], grad_w[n]",
          BOTH(weigh_backward));
CUDAOP_BACKWARD("test::weigh", "test::weigh_backward");
CUDAOP_BATCHED("test::weigh");

template <typename... Where>
void add_rows_(InOut<float> x, In<float> z, Where... where) {
  each(x.numel(), BODY { x[i] += z[i]; }, where...);
}

CUDAOP_OP("test::add_rows_(x[...], z[...])", BOTH(add_rows_));
CUDAOP_BATCHED("test::add_rows_");
