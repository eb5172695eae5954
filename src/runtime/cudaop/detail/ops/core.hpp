#pragma once

#include <cudaop/detail/ops/description.hpp>

// What an op's own code calls of the core. The core is in the headers, so that any build gets it.
// `cudaop build` instead compiles op_core.cpp beside the op, which is sooner done, and is cached.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

using LinkBackward = const char*(const cudaop_op*, const cudaop_op*, cudaop_link*);

void register_op(Op& op, const char* signature, const Overload* given, size_t count);
void register_note(cudaop_note& note, LinkBackward* link);
const char* link_backward(const cudaop_op* op, const cudaop_op* backward, cudaop_link* links);
void call_from_torch(const Op& op, uint64_t* stack, uint64_t count);
void* allocate_scratch(Call& call, int64_t bytes);

void invoke_kernel(Call& call);

// See Extras.
void compile_launch(Op& op, ShapeCompiler& in);
void compile_conditions(Op& op, ShapeCompiler& in);
void zero_results(Call& call);
void check_lists(Call& call);
void allocate_dynamic(Call& call, int slot, int64_t size);
void check_overlap(Call& call);
bool interleaved(const Span& a, const Span& b);
void take_sequence(TorchCall& call, const cudaop_parameter& parameter, uint64_t given,
                   cudaop_argument& value);
uint64_t give_list(TorchCall& call, int slot);
void copy_tensor(TorchCall& call, AtenTensorOpaque* handle, Tensor& tensor);

}  // namespace cudaop::detail
#pragma GCC visibility pop

#ifndef CUDAOP_DETAIL_CORE_APART
#include <cudaop/detail/ops/backward.hpp>
#include <cudaop/detail/ops/condition.hpp>
#include <cudaop/detail/ops/launch.hpp>
#include <cudaop/detail/ops/overlap.hpp>
#include <cudaop/detail/ops/registration.hpp>
#endif
