#pragma once

#include <cudaop/detail/ops/description.hpp>
#include <cudaop/detail/ops/launcher.hpp>

// TMA descriptors, for Tiled parameters and for cudaop.tensor_map().

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

/// The driver's CUtensorMapDataType. Types that it lacks are moved as unsigned integers.
CUDAOP_DETAIL_WARM int tensor_map_type(cudaop_dl_type type) {
  if (type.code == type_code<BFloat16>) return 9;
  if (type.code == type_code<float>) return 6 + type.bits / 32;
  if (type.code == type_code<int> && type.bits >= 32) return type.bits == 32 ? 3 : 5;
  return type.bits / 16;
}

/// A tensor as the TMA counts its axes: the last comes first, and strides are in bytes.
struct MappedAxes {
  uint64_t sizes[most_tile_axes];
  uint64_t strides[most_tile_axes];
};

/// The leading axes of a tensor that has more than `rank` become one. Returns false if their
/// strides do not allow that.
CUDAOP_DETAIL_WARM bool map_axes(const Tensor& tensor, int rank, MappedAxes& axes) {
  const uint64_t bytes = tensor.dtype.bits / 8U;
  for (int place = 0; place < rank; ++place) {
    axes.sizes[place] = 1;
    // No step is taken along an axis of one, but the driver checks its stride.
    axes.strides[place] = place == 0 ? bytes : 16;
  }
  uint64_t dense = bytes;
  for (int from_end = 0; from_end < tensor.ndim; ++from_end) {
    const int axis = tensor.ndim - 1 - from_end;
    const int place = from_end < rank ? from_end : rank - 1;
    const auto size = static_cast<uint64_t>(tensor.shape[axis]);
    const uint64_t stride =
        tensor.strides != nullptr ? bytes * static_cast<uint64_t>(tensor.strides[axis]) : dense;
    dense *= size;
    if (size == 1) continue;
    if (axes.sizes[place] == 1) axes.strides[place] = stride;
    if (stride != axes.strides[place] * axes.sizes[place] || stride > INT64_MAX) return false;
    axes.sizes[place] *= size;
  }
  return true;
}

/// `name` is for errors. An empty tensor has no tile to copy, and gets a descriptor of zeros.
CUDAOP_DETAIL_WARM void make_tensor_map(const char* name, const Tensor& tensor,
                                        const Tiling& tiling, TensorMap& map) {
  map = {};
  if (tensor.device.device_type != CUDAOP_DL_CUDA) refuse("the TMA needs %s on a GPU", name);
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    if (tensor.shape[axis] == 0) return;
  }
  int rank = 0;
  while (rank < most_tile_axes && tiling.sizes[rank] != 0) ++rank;
  MappedAxes axes;
  if (!map_axes(tensor, rank, axes) || axes.strides[0] != tensor.dtype.bits / 8U)
    refuse("the TMA cannot follow the strides of %s\nfix: pass a contiguous copy", name);

  char* const data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  uint64_t low_bits = reinterpret_cast<uintptr_t>(data);
  unsigned tile[most_tile_axes];
  for (int place = 0; place < rank; ++place) {
    tile[place] = tiling.sizes[rank - 1 - place];
    if (place > 0) low_bits |= axes.strides[place];
  }
  if (low_bits % 16 != 0)
    refuse(
        "for the TMA, %s and its rows must start at multiples of 16 bytes\nfix: pass a copy, "
        "padded if need be",
        name);

  if (cu().TensorMapEncodeTiled == nullptr) refuse("the TMA needs a driver for CUDA 12");
  if (current_context() == nullptr)
    check_driver(cu().CtxSetCurrent(primary_context(tensor.device.device_id)));
  static constexpr unsigned every_element[most_tile_axes] = {1, 1, 1, 1, 1};
  constexpr int promote_128_bytes = 2;
  const int status = cu().TensorMapEncodeTiled(
      &map, tensor_map_type(tensor.dtype), static_cast<unsigned>(rank), data, axes.sizes,
      axes.strides + 1, tile, every_element, /*interleave=*/0,
      tiling.swizzle == 128 ? 3 : tiling.swizzle / 32, promote_128_bytes, /*fill_with_nan=*/0);
  if (status != 0 || tensor.dtype.bits > 64) {
    refuse(
        "the driver has no TMA descriptor for the tiles of %s\nfix: use a GPU of 9.0 or later, "
        "elements of at most 8 bytes, and a tile whose rows are multiples of 16 bytes and no "
        "longer than its swizzle",
        name);
  }
}

/// The bytes of a Tiled.
CUDAOP_DETAIL_WARM void* tiled_argument(Call& call, int slot, const Tiling& tiling) {
  struct Argument {
    Layout layout;
    TensorMap map;
  };
  auto* room = static_cast<char*>(call.arena.take(sizeof(Argument) + alignof(Argument)));
  room += -reinterpret_cast<uintptr_t>(room) % alignof(Argument);
  auto* argument = reinterpret_cast<Argument*>(room);
  const Tensor* tensor = call.values[slot].integer > 0 ? tensors_in(call.values[slot]) : nullptr;
  read_layout(argument->layout, tensor);
  if (tensor == nullptr) return argument;
  const cudaop_parameter& parameter = call.op->slots[slot];
  const int64_t row = tensor->ndim > 0 ? tensor->shape[tensor->ndim - 1] : 1;
  // The TMA writes 16 bytes at a time, and so would go past the end of another row.
  if (parameter.kind != CUDAOP_KIND_IN && row * tensor->dtype.bits % 128 != 0)
    refuse("the TMA writes %s only if its rows are multiples of 16 bytes\nfix: pad them",
           parameter.name);
  make_tensor_map(parameter.name, *tensor, tiling, argument->map);
  return argument;
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
