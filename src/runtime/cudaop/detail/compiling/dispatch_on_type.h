// Older torch let AT_DISPATCH_...(x.type(), ...) stand for x.scalar_type(). CudaOp puts this before
// a source that fails for want of that. It includes nothing, so it changes no other name's meaning.
#pragma once

namespace detail {
template <typename TypeProperties>
auto scalar_type(const TypeProperties& type) -> decltype(type.scalarType()) {
  return type.scalarType();
}
}  // namespace detail
