// The public headers must compile together and without warnings. This also shows them to
// clang-tidy.
#include <cudaop/devices.hpp>
#include <cudaop/kernel.hpp>
#include <cudaop/load.hpp>
#include <cudaop/op.hpp>
#include <cudaop/softlink.hpp>

void copy_first(cudaop::Optional<cudaop::In<float>> x, cudaop::Out<cudaop::Half> y) {
  y[0] = x ? x[0] : 0;
}

CUDAOP_OP("headers::copy_first(x[n]) -> y[1]", copy_first);
