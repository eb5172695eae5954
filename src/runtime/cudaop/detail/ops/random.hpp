#pragma once

#include <cudaop/detail/ops/error.hpp>

namespace cudaop {

/// Random numbers by index, from Philox4x32-10. The key lies on the tensors' device, where the
/// framework's generator draws it for each call and each replay of a CUDA graph. So on a GPU only a
/// kernel can use it. One key and index always give the same number, also in a backward.
class Random {
 public:
  struct Bits {
    uint32_t words[4];
  };

  CUDAOP_HOST_DEVICE explicit Random(const uint32_t* key) : key_(key) {}

  CUDAOP_HOST_DEVICE Bits bits(uint64_t index) const {
    Bits state{
        {static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32U), key_[2], key_[3]}};
    uint32_t low = key_[0];
    uint32_t high = key_[1];
    for (int round = 0; round < 10; ++round, low += 0x9E3779B9U, high += 0xBB67AE85U) {
      const uint64_t first = uint64_t{0xD2511F53U} * state.words[0];
      const uint64_t second = uint64_t{0xCD9E8D57U} * state.words[2];
      state = {{static_cast<uint32_t>(second >> 32U) ^ state.words[1] ^ low,
                static_cast<uint32_t>(second),
                static_cast<uint32_t>(first >> 32U) ^ state.words[3] ^ high,
                static_cast<uint32_t>(first)}};
    }
    return state;
  }

  /// In [0, 1).
  CUDAOP_HOST_DEVICE float uniform(uint64_t index) const {
    return static_cast<float>(bits(index).words[0] >> 8U) / 16777216.0F;
  }

 private:
  const uint32_t* key_;
};

}  // namespace cudaop
