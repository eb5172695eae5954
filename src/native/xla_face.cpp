#include <atomic>

#include "faces.hpp"
#include "xla_api.hpp"

// One handler serves every op. Its one attribute, which jax_face.py writes, names the op and holds
// what is no tensor. The operands are the tensor arguments, and the results are the changed
// arguments, which XLA has aliased or copied, and then the op's results.

namespace cudaop::native {
namespace {

static_assert(sizeof xla::element_numbers / sizeof(int) == detail::element_count);

struct XlaOp {
  long long key;
  const cudaop_table_2* table;
  const cudaop_op* op;
  const XlaOp* next;
};

std::atomic<const XlaOp*> xla_ops{nullptr};

struct XlaCall {
  struct Scratch {
    xla::Release memory;
    Scratch* next;
  };

  explicit XlaCall(const xla::Frame& given) : frame(given) {}
  XlaCall(const XlaCall&) = delete;
  ~XlaCall() {
    for (; scratch != nullptr; scratch = scratch->next)
      failed(frame.api->release(&scratch->memory));
  }

  bool failed(void* error) const {
    xla::ErrorRelease release{sizeof release, nullptr, error};
    if (error != nullptr) frame.api->destroy_error(&release);
    return error != nullptr;
  }

  const xla::Frame& frame;
  Scratch* scratch = nullptr;
  Arena arena;
};

/// Results are given, so this is for scratch space. XLA's allocator is ordered by the stream.
int allocate_scratch(void* user, int32_t /*slot*/, Tensor* tensor) {
  auto& call = *static_cast<XlaCall*>(user);
  const size_t bytes = tensor->shape[0];
  if (tensor->device.device_type == CUDAOP_DL_CPU || bytes == 0) {
    constexpr size_t alignment = 64;
    char* memory = static_cast<char*>(call.arena.take(bytes + alignment));
    tensor->data = memory + (alignment - reinterpret_cast<uintptr_t>(memory) % alignment);
    return 0;
  }
  xla::Allocation request{sizeof request, nullptr, call.frame.context, bytes, 16, nullptr};
  if (call.failed(call.frame.api->allocate(&request))) return 1;
  auto* scratch = static_cast<XlaCall::Scratch*>(call.arena.take(sizeof(XlaCall::Scratch)));
  *scratch = {{sizeof(xla::Release), nullptr, call.frame.context, bytes, request.data},
              call.scratch};
  call.scratch = scratch;
  tensor->data = request.data;
  return 0;
}

Tensor tensor_of(const xla::Buffer& buffer, cudaop_dl_device device) {
  int element = 0;
  while (element < detail::element_count && xla::element_numbers[element] != buffer.element)
    ++element;
  return {buffer.data,
          device,
          static_cast<int32_t>(buffer.rank),
          detail::elements[element].type,
          buffer.sizes,
          nullptr,
          0};
}

const char* execute(const xla::Frame& frame, int32_t device_type) {
  XlaCall call(frame);
  const xla::Array& attribute = *frame.attributes.items[0];
  const auto* word = static_cast<const int64_t*>(
      memcpy(call.arena.take(attribute.count), attribute.data, attribute.count));
  const XlaOp* known = xla_ops.load();
  while (known != nullptr && known->key != *word) known = known->next;
  if (known == nullptr) return "this process has not opened that build of the op with cudaop.ops()";

  cudaop_caller caller{&call, {device_type, 0}, nullptr, nullptr, allocate_scratch, 0, nullptr};
  if (device_type == CUDAOP_DL_CUDA) {
    xla::Question<void*> stream{sizeof stream, nullptr, frame.context, nullptr};
    xla::Question<int32_t> device{sizeof device, nullptr, frame.context, 0};
    if (frame.api->size < sizeof(xla::Api) || call.failed(frame.api->get_stream(&stream)) ||
        call.failed(frame.api->get_device(&device)))
      return "this jaxlib does not name the stream and the GPU; upgrade JAX";
    caller.stream = stream.answer;
    caller.device.device_id = device.answer;
  }

  const cudaop_op& op = *known->op;
  cudaop_argument values[detail::most_values];
  xla::Buffer* const* operand = frame.arguments.items;
  xla::Buffer* const* result = frame.results.items;
  for (int slot = 0; slot < op.parameter_count; ++slot) {
    const int32_t kind = op.parameters[slot].kind;
    cudaop_argument& value = values[slot];
    value.integer = *++word;
    memcpy(&value.real, word, sizeof value.real);
    value.items = word + 1;
    if (kind == CUDAOP_KIND_INTEGERS) word += value.integer;
    if (kind == CUDAOP_KIND_STRING) word += (value.integer + 7) / 8;
    if (kind > CUDAOP_KIND_OUT) continue;
    auto* tensors = static_cast<Tensor*>(call.arena.take(value.integer * sizeof(Tensor)));
    for (int64_t i = 0; i < value.integer; ++i, operand += kind != CUDAOP_KIND_OUT ? 1 : 0)
      tensors[i] = tensor_of(kind == CUDAOP_KIND_IN ? **operand : **result++, caller.device);
    value.items = tensors;
  }
  return known->table->call(&op, values, op.parameter_count, &caller);
}

template <int32_t device_type>
void* handle(xla::Frame* frame) {
  if (frame->extension != nullptr && frame->extension->type == xla::metadata_extension) {
    xla::Metadata& metadata =
        *reinterpret_cast<xla::MetadataExtension*>(frame->extension)->metadata;
    // A jaxlib refuses both newer versions and, in time, older ones. Up to 0.8 it does not tell its
    // own here, and takes 0.1.
    const bool is_told = frame->api != nullptr && frame->api->version.major == 0;
    metadata.version = {sizeof(xla::Version), nullptr, 0, is_told ? frame->api->version.minor : 1};
    metadata.traits = 0;
    return nullptr;
  }
  xla::ErrorRequest error{sizeof error, nullptr, nullptr, xla::invalid_argument};
  try {
    error.message = execute(*frame, device_type);
  } catch (...) {
    error.message = detail::current_error("cudaop");
  }
  return error.message != nullptr ? frame->api->create_error(&error) : nullptr;
}

}  // namespace

PyObject* add_xla_op(PyObject* /*module*/, PyObject* arguments) {
  XlaOp op{};
  if (PyArg_ParseTuple(arguments, "O&O&L", to_pointer<cudaop_table_2>, &op.table,
                       to_pointer<cudaop_op>, &op.op, &op.key) == 0)
    return nullptr;
  op.next = xla_ops.load();
  xla_ops.store(new XlaOp(op));
  Py_RETURN_NONE;
}

PyObject* xla_handlers(PyObject* /*module*/, PyObject* /*unused*/) {
  return Py_BuildValue(
      "NN", PyCapsule_New(reinterpret_cast<void*>(handle<CUDAOP_DL_CPU>), nullptr, nullptr),
      PyCapsule_New(reinterpret_cast<void*>(handle<CUDAOP_DL_CUDA>), nullptr, nullptr));
}

}  // namespace cudaop::native
