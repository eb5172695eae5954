// The parser of ops' signatures, and a call of each op that it accepts.
#include <cudaop/op.hpp>
#include <string>

namespace {

void function(cudaop::In<float>, int, cudaop::Ints, cudaop::Out<float>) {}

int allocate(void* /*user*/, int32_t /*parameter*/, cudaop_dl_tensor* /*tensor*/) { return 0; }

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string text(data, size);
  cudaop::detail::Op op;
  const auto overload = cudaop::detail::overload_of(function);
  cudaop::detail::describe(op, text.c_str(), &overload, 1);
  if (op.problem != nullptr) return 0;

  const int64_t sizes[] = {3, 2, 0};
  const cudaop_dl_tensor x{nullptr, {CUDAOP_DL_CPU, 0}, 2, {2, 32, 1}, sizes, nullptr, 0};
  const cudaop_argument values[] = {{&x, 1, 0}, {nullptr, 2, 0}, {sizes + 1, 2, 0}};
  cudaop_caller caller{};
  caller.allocate = allocate;
  cudaop_op_table(2)->call(&op, values, 3, &caller);
  return 0;
}
